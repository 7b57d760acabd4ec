"""Side-by-side measurements of medoidal and its peers. See docs/benchmarks/."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from metric_cases import kmers, set_jaccard
from numpy.testing import assert_allclose

from medoidal import KMedoids, load, pairwise_distances, save
from medoidal._distances.hashing import text_hash

members = st.integers(-2, 2) | st.sampled_from([1.0, 0.5, True, "1", "a", b"a", (1, "a"), None])


@given(st.lists(st.frozensets(members), min_size=1, max_size=20))
def test_members_are_equal_when_python_says_so(sets):
    assert_allclose(pairwise_distances(sets), [[set_jaccard(a, b) for b in sets] for a in sets])


def test_numpy_numbers_and_nested_sets_are_members_too():
    assert pairwise_distances([{np.int8(3), frozenset([1, 9])}], [{3, frozenset([9.0, 1])}]) == 0


@given(st.lists(st.text("AC\0", max_size=30), min_size=1, max_size=5), st.integers(1, 12))
def test_kmers_of_any_length(texts, k):
    expected = [[set_jaccard(kmers(a, k), kmers(b, k)) for b in texts] for a in texts]
    distances = pairwise_distances(texts, metric="kmer-jaccard", metric_params={"k": k})
    assert_allclose(distances, expected)


def test_hashes_never_change():
    """Saved models hold them. This one is the first 53 bits of `b2sum -l 64`."""
    assert text_hash("Oslo") == 0x5DB7BE70FE92F0FC >> 11


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match=r"Item 0 of X is 'abc'.*kmer-jaccard"):
        pairwise_distances(["abc"], metric="jaccard")
    with pytest.raises(TypeError, match="members of a set"):
        pairwise_distances([{object()}])


def test_long_dna_gets_longer_kmers_and_a_saved_model_keeps_them(tmp_path):
    rng = np.random.default_rng(0)
    a, b = ("".join(rng.choice(list("ACGT"), 100_000)) for _ in range(2))
    assert pairwise_distances([a, b], metric="kmer-jaccard")[0, 1] > 0.97
    weights = [0.1, 0.1, 1]
    model = KMedoids(1, "kmer-jaccard").fit([a, b, a[:1000]], sample_weight=weights)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").transform([a[:2000]]) == model.transform([a[:2000]])

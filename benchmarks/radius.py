"""`RadiusMedoids` against proven optima, RDKit, bblean and SemHash, and at scale."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks import data
from benchmarks import radius_peers as peers
from benchmarks import radius_sets as sets
from benchmarks.measure import Measurement, Table, argument_parser, measure, run_parts, verdict
from benchmarks.metrics import all_words
from medoidal import RadiusMedoids

# By country and kilometres, proven with SciPy's `milp`.
_FEWEST_DEPOTS = {("DE", 100): 16, ("DE", 50): 53, ("FR", 75): 40, ("JP", 50): 81}
_MOST_MEGABYTES = 1000


def _fit(X: Any, radius: float, metric: str) -> Measurement:
    """After a smaller fit that compiles the same kernels."""
    model = RadiusMedoids(radius, metric, random_state=0).fit(X[:10_000])
    found = measure(partial(model.fit, X))
    assert model.distances_.max() <= radius
    return found


def cities(options: Namespace) -> None:
    """The fewest depots that put a country's cities within a radius."""
    places, excesses = pd.read_csv(options.data / "cities15000.csv"), []
    table = Table(country="", km="d", proven="d", ours=".1f", worst="d", seconds=".2f")
    for (country, radius), fewest in _FEWEST_DEPOTS.items():
        X = places.loc[places["countrycode"] == country, ["latitude", "longitude"]]
        models = [RadiusMedoids(radius, "haversine", random_state=s) for s in range(options.seeds)]
        seconds = np.median([measure(partial(model.fit, X)).seconds for model in models])
        counts = np.array([model.n_clusters_ for model in models])
        excesses += list(100 * (counts / fewest - 1))
        table.row(country, radius, fewest, counts.mean(), counts.max(), seconds)
    verdict("mean excess, %", np.mean(excesses), at_most=5)
    verdict("worst excess, %", max(excesses), at_most=10)


def names(options: Namespace) -> None:
    """Pairwise F1 on 3,337 names of 1,162 places."""
    sites, scores = pd.read_csv(options.data / "tables" / "chicago-sites.csv"), []
    table = Table(radius="g", clusters=",", F1=".3f")
    for radius in (0.1, 0.15, 0.2, 0.25, 0.3):
        model = RadiusMedoids(radius, random_state=0).fit(sites["name"])
        (_, wrong), (missed, right) = pair_confusion_matrix(sites["class"], model.labels_)
        scores.append(2 * right / (2 * right + wrong + missed))
        table.row(radius, model.n_clusters_, scores[-1])
    verdict("F1 at the best radius", max(scores), at_least=0.65)


def _compare(
    peer: str, theirs: Measurement, ours: Measurement, fewer: float, faster: float
) -> None:
    n_theirs, n_ours = len(theirs.result), ours.result.n_clusters_
    table = Table(method="", clusters=",", seconds=".2f", MB=",.0f")
    table.row(peer, n_theirs, theirs.seconds, theirs.megabytes)
    table.row("RadiusMedoids", n_ours, ours.seconds, ours.megabytes)
    verdict(f"fewer clusters than {peer}, %", 100 * (1 - n_ours / n_theirs), at_least=fewer)
    verdict(f"times faster than {peer}", theirs.seconds / ours.seconds, at_least=faster)
    verdict("peak memory, MB", ours.megabytes, at_most=_MOST_MEGABYTES)


def molecules(options: Namespace) -> None:
    """10,000 and 100,000 fingerprints, within a Tanimoto distance of 0.6."""
    bits, radius = sets.molecules(options.data), 0.6
    for n, name, peer, targets in [
        (10_000, "Butina", peers.butina, (7, 50)),
        (100_000, "LeaderPicker", peers.leader_picker, (25, 2)),
    ]:
        theirs = measure(partial(peer, peers.as_rdkit(bits[:n]), radius))
        _compare(name, theirs, _fit(bits[:n], radius, "tanimoto"), *targets)

    packed = np.packbits(bits, axis=1)
    tree, seconds, _ = measure(partial(peers.bblean, packed, radius))
    n_clusters, beyond = peers.bblean_clusters(tree, packed, radius)
    print(f"bblean: {n_clusters:,} clusters in {seconds:.1f} s, {beyond:.1%} of rows too far")


def embeddings(options: Namespace) -> None:
    """Near-duplicates among 100,000 generated embeddings, within a cosine distance of 0.1."""
    X = sets.embeddings(100_000)
    peers.semhash(X[:100], 0.1)  # Import before the clock runs.
    _compare("SemHash", measure(partial(peers.semhash, X, 0.1)), _fit(X, 0.1, "cosine"), 0, 2)


def scale(options: Namespace) -> None:
    """Places within 10 km and words within two edits: a quarter of the rows, and then all."""
    words = np.random.default_rng(0).permutation(all_words()).tolist()
    for name, X, radius, metric in [
        ("places", data.places(options.data, 1_000_000), 10, "haversine"),
        ("words", words, 2, "levenshtein"),
    ]:
        table = Table(data="", rows=",", clusters=",", seconds=".1f", MB=",.0f")
        quarter, whole = runs = [_fit(X[:n], radius, metric) for n in (len(X) // 4, len(X))]
        for model, seconds, megabytes in runs:
            table.row(name, len(model.labels_), model.n_clusters_, seconds, megabytes)
        power = np.log(whole.seconds / quarter.seconds) / np.log(4)
        verdict(f"{name}: time grows as rows to the power", power, at_most=1.6)
        verdict(f"{name}: peak memory, MB", whole.megabytes, at_most=_MOST_MEGABYTES)


if __name__ == "__main__":
    parts = [cities, names, molecules, embeddings, scale]
    run_parts(argument_parser(__doc__, needs_data=True), parts)

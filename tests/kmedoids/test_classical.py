"""PAM, the alternating heuristic, FAMES, CLARA and CLARANS against textbooks and known answers."""

import numpy as np
import pytest
import textbook
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

from medoidal import KMedoids
from medoidal.datasets import make_syntcl


@pytest.fixture(params=range(4))
def case(request):
    rng = np.random.default_rng(request.param)
    X = rng.normal(size=(70, 3))
    return X, cdist(X, X), rng.random(70) + 0.1


def test_build_and_pam_match_the_textbook(case):
    X, D, weights = case
    built = KMedoids(5, method="pam", max_iter=0).fit(X, sample_weight=weights)
    assert built.medoid_indices_.tolist() == sorted(textbook.build(D, 5, weights))
    swapped = KMedoids(5, method="pam").fit(X, sample_weight=weights)
    assert swapped.medoid_indices_.tolist() == sorted(
        textbook.pam(D, built.medoid_indices_, weights)
    )


def test_one_round_of_pam_is_the_best_swap(case):
    X, D, _ = case
    model = KMedoids(4, method="pam", init=[0, 1, 2, 3], max_iter=1).fit(X)
    assert model.medoid_indices_.tolist() == textbook.best_swap(D, [0, 1, 2, 3])[1]


def test_alternate_matches_the_textbook(case):
    X, D, weights = case
    model = KMedoids(4, method="alternate", init=[0, 1, 2, 3]).fit(X, sample_weight=weights)
    assert model.medoid_indices_.tolist() == textbook.alternate(D, [0, 1, 2, 3], weights)


def test_heuristic_start_takes_the_most_central_rows(case):
    X, D, _ = case
    model = KMedoids(4, init="heuristic", max_iter=0).fit(X)
    assert model.medoid_indices_.tolist() == sorted(D.sum(axis=0).argsort()[:4])


def test_patient_clarans_reaches_a_local_optimum(case):
    X, D, weights = case
    model = KMedoids(3, method="clarans", max_neighbors=3000, random_state=0)
    model.fit(X, sample_weight=weights)
    assert (
        textbook.best_swap(D, model.medoid_indices_.tolist(), weights)[0] >= model.inertia_ - 1e-9
    )


def test_clara_on_a_sample_of_everything_is_pam(case):
    X, _, _ = case
    clara = KMedoids(4, method="clara", sample_size=len(X), n_samples=1).fit(X)
    assert clara.inertia_ == pytest.approx(KMedoids(4, method="pam").fit(X).inertia_)


def test_clara_costs_its_samples_and_their_judging():
    X = load_iris().data
    model = KMedoids(5, method="clara", random_state=0).fit(X)
    assert model.n_distances_ == 5 * 50**2 + (5 + 1) * 150 * 5


@pytest.mark.parametrize("n_axes", [1, 4])
def test_a_fames_round_costs_its_pivots_and_one_assignment(n_axes):
    X, _ = make_syntcl(1000, 5, random_state=0)
    model = KMedoids(5, method="fames", n_axes=n_axes, init="random", max_iter=1, random_state=0)
    assert model.fit(X).n_distances_ == 1000 * (3 * 5 + 2 * n_axes + 1)


def test_fames_returns_the_best_round_it_saw():
    X, _ = make_syntcl(1000, 5, random_state=0)
    models = [KMedoids(5, method="fames", n_axes=1, max_iter=n, random_state=0) for n in range(12)]
    losses = [model.fit(X).inertia_ for model in models]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0]


def test_a_fames_start_beats_a_random_one():
    X, _ = make_syntcl(1000, 10, variance=0.01, random_state=0)
    losses = {
        init: KMedoids(10, init=init, max_iter=0, random_state=0).fit(X).inertia_
        for init in ("fames", "random")
    }
    assert losses["fames"] < 0.8 * losses["random"]


def test_syntcl_has_equal_clusters_of_the_given_variance():
    X, labels = make_syntcl(6000, 3, 4, variance=0.04, random_state=0)
    assert X.shape == (6000, 4)
    assert np.bincount(labels).tolist() == [2000] * 3
    assert X[labels == 1].var(axis=0) == pytest.approx(0.04, rel=0.1)


@pytest.mark.parametrize(
    ("medoids", "after_build", "after_swap"),
    [
        ([17, 32, 52], 25.68229, 21.59293),
        ([10, 32, 52, 70], 17.22898, 11.48637),
        ([10, 32, 47, 52, 70], 12.09864, 10.39579),
    ],
)
def test_pam_gives_the_answers_of_r_on_ruspini(public_data, medoids, after_build, after_swap):
    X = np.loadtxt(public_data / "rcluster" / "ruspini.tab", skiprows=1, usecols=(-2, -1))
    model = KMedoids(len(medoids), method="pam").fit(X)
    assert (model.medoid_indices_ + 1).tolist() == medoids
    assert model.inertia_ / len(X) == pytest.approx(after_swap, abs=1e-5)
    assert model.set_params(max_iter=0).fit(X).inertia_ / len(X) == pytest.approx(
        after_build, abs=1e-5
    )


def test_pam_gives_the_answer_of_r_on_xclara(public_data):
    X = np.loadtxt(
        public_data / "rcluster" / "xclara.csv", delimiter=",", skiprows=1, usecols=(-2, -1)
    )
    model = KMedoids(3, method="pam").fit(X)
    assert (model.medoid_indices_ + 1).tolist() == [78, 1411, 2535]
    assert np.bincount(model.labels_).tolist() == [899, 1149, 952]


@pytest.mark.parametrize(("number", "optimum"), [(1, 5819), (5, 1355), (9, 2734)])
def test_thorough_effort_finds_proven_optima(public_data, number, optimum):
    (n, _, k), *edges = np.loadtxt(public_data / "orlib" / f"pmed{number}.txt", int)
    graph = np.zeros((n, n))
    for a, b, cost in edges:
        graph[a - 1, b - 1] = graph[b - 1, a - 1] = cost
    model = KMedoids(k, "precomputed", effort="thorough", random_state=0)
    assert model.fit(shortest_path(graph)).inertia_ == optimum

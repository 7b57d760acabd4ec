import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics.cluster import pair_confusion_matrix

from medoidal import RadiusMedoids, pairwise_distances
from medoidal._distances.metrics import names

COMPANIES = [
    ["Acme Steel Inc", "ACME STEEL, INC.", "Acme Steel", "Acme Steel Co"],
    ["Apex Steel Inc", "Apex Steel Co."],
    ["Borealis Foods Ltd", "Borealis Food Ltd.", "Borealis Foods Inc"],
    ["Cobalt Foods Ltd", "COBALT FOODS", "Cobalt Foods Co"],
    ["Müller & Söhne GmbH", "Muller + Sohne GmbH", "Müller und Söhne"],
    ["Whitfield Logistics Ltd", "Whitfeld Logistics Ltd", "Logistics, Whitfield"],
]
EVERYONE = [name for spellings in COMPANIES for name in spellings]


def distances(X):
    return pairwise_distances(X, metric="trigram-cosine")


@pytest.mark.parametrize(
    "pair",
    [
        ("Café Müller", "CAFE  MULLER"),
        ("I.B.M. Corp.", "IBM corp"),
        ("St.Mary's", "St Mary\u2019s"),
        ("Smith, John", "john-smith"),
        ("", "?!"),
    ],
)
def test_case_accents_punctuation_and_order_play_no_part(pair):
    assert distances(pair)[0, 1] == 0


def test_names_that_share_nothing_are_at_one():
    assert_array_equal(distances(["Acme Steel", "東京電力", "किराना", "", "C++"]), 1 - np.eye(5))


def test_repeats_do_not_make_a_name_common():
    few = ["Acme Steel", "Acme Steal", "Apex Steel"]
    assert_array_equal(distances(few + few[:1] * 50)[:3, :3], distances(few))


def test_a_long_list_teaches_the_same_in_any_parts(monkeypatch):
    monkeypatch.setattr(names, "_MOST_NAMES", 5)
    metric = names.TrigramCosine()
    in_parts = metric.combine([metric.summarise(part, None) for part in COMPANIES])
    assert len(in_parts) == 5
    assert in_parts == metric.summarise(EVERYONE, None)


def test_company_names_group_by_what_sets_them_apart():
    labels = RadiusMedoids(0.35, random_state=0).fit_predict(EVERYONE)
    assert_array_equal(labels, np.arange(len(COMPANIES)).repeat([*map(len, COMPANIES)]))


def test_the_names_of_chicagos_sites(public_data):
    sites = pd.read_csv(public_data / "tables" / "chicago-sites.csv")
    labels = RadiusMedoids(0.2, effort="fast", random_state=0).fit_predict(sites["name"])
    (_, wrong), (missed, right) = pair_confusion_matrix(sites["class"], labels)
    assert 2 * right / (2 * right + wrong + missed) >= 0.65

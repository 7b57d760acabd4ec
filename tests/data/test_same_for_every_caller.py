"""How the rows are held, and who hands them over, changes no result."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from partition_cases import ESTIMATORS

from medoidal import choose_k
from medoidal._data import memmap

X = np.random.default_rng(0).random((3000, 4))


@pytest.fixture
def other_forms(tmp_path, monkeypatch):
    monkeypatch.setattr(memmap, "BLOCK_CELLS", 2**10)
    np.save(tmp_path / "rows.npy", X)
    frozen = X.copy()
    frozen.flags.writeable = False
    on_disk = np.load(tmp_path / "rows.npy", mmap_mode="r")
    return on_disk, frozen, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], pd.DataFrame(X)


@pytest.mark.parametrize("make", ESTIMATORS.values(), ids=ESTIMATORS)
def test_estimators(make, other_forms):
    expected = make(5).fit(X)
    for rows in other_forms:
        model = make(5).fit(rows)
        assert_array_equal(model.labels_, expected.labels_)
        assert model.score(rows) == expected.score(X)


@pytest.mark.filterwarnings("ignore:The best k")
def test_choose_k(other_forms):
    def scores(rows):
        return choose_k(rows, [2, 4, 5], allow_one=False, sample_size=300, random_state=0).scores

    expected = scores(X)
    assert [scores(rows) for rows in other_forms] == [expected] * len(other_forms)


def test_joblibs_map_is_an_array_at_any_size_and_the_users_own_is_not(other_forms):
    def is_read_in_blocks(rows):
        from medoidal._data import memmap

        assert isinstance(rows, np.memmap)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(memmap, "_ARRAY_BYTES", 0)
            return memmap.is_large_map(rows)

    calls = (joblib.delayed(is_read_in_blocks)(rows) for rows in (X, other_forms[0]))
    assert joblib.Parallel(2, max_nbytes=1000)(calls) == [False, True]

from types import SimpleNamespace

import numpy as np
import pytest

from medoidal import pairwise_distances
from medoidal._runtime import memory as module
from medoidal._runtime.memory import memory

GB = 10**9
HOST = (64 * GB, 40 * GB)
NO_LIMIT = 2**63 - 4096  # What version 1 shows.


def version_2(limit, used, cached=0):
    stat = f"anon 1\nfile {used}\nactive_file {cached // 2}\ninactive_file {cached // 2}\n"
    return {"memory.max": f"{limit}\n", "memory.current": f"{used}\n", "memory.stat": stat}


def version_1(limit, used, cached=0, inherited=NO_LIMIT):
    stat = (
        f"inactive_file 7\nhierarchical_memory_limit {min(limit, inherited)}\n"
        f"total_inactive_file {cached}\n"
    )
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": stat}


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Put the process on a large host, in cgroups that are given as folders of files."""

    def enter(memberships, cgroups):
        if memberships is not None:
            (tmp_path / "memberships").write_text(memberships)
        for folder, files in cgroups.items():
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (tmp_path / folder / name).write_text(str(content))

    host = SimpleNamespace(total=HOST[0], available=HOST[1])
    monkeypatch.setattr(module.psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(module, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(module, "_HIERARCHIES", tmp_path)
    module._limited_cgroups.cache_clear()
    yield enter
    module._limited_cgroups.cache_clear()


CASES = {
    "not Linux": (None, {}, HOST),
    "no limit": ("0::/a\n", {"a": version_2("max", GB)}, HOST),
    "no limit in version 1": ("4:memory:/\n", {"memory": version_1(NO_LIMIT, GB)}, HOST),
    "a container": ("0::/\n", {"": version_2(3 * GB, GB)}, (3 * GB, 2 * GB)),
    "cached files": ("0::/\n", {"": version_2(3 * GB, 3 * GB, 2 * GB)}, (3 * GB, 2 * GB)),
    "over the limit": ("0::/\n", {"": version_2(GB, 2 * GB)}, (GB, 0)),
    "a busy host": ("0::/\n", {"": version_2(60 * GB, GB)}, (60 * GB, 40 * GB)),
    "a busy parent": (
        "0::/job/step/task\n",
        {
            "job": version_2(8 * GB, 7 * GB),
            "job/step": version_2(4 * GB, GB),
            "job/step/task": version_2("max", GB),
        },
        (4 * GB, GB),
    ),
    "version 1, mounted at its own cgroup": (
        "5:cpu,cpuacct:/other\n4:memory:/docker/f00\n0::/\n",
        {"memory": version_1(3 * GB, 2 * GB, GB)},
        (3 * GB, 2 * GB),
    ),
    "version 1, with a limit on an unseen parent": (
        "4:memory:/pod/f00\n",
        {"memory": version_1(NO_LIMIT, GB, inherited=3 * GB)},
        (3 * GB, 2 * GB),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_tightest_limit_counts(enter, case):
    memberships, cgroups, expected = CASES[case]
    enter(memberships, cgroups)
    assert memory() == expected


def test_a_matrix_that_only_the_host_could_hold_is_refused(enter):
    enter("0::/\n", {"": version_2(2 * GB, GB)})
    with pytest.raises(MemoryError, match=r"needs 3\.2 GB, and 1\.0 GB are free"):
        pairwise_distances(np.zeros((20_000, 1)))

"""How much memory this process may use, and refusing work that would not fit in it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

_MEMBERSHIPS = Path("/proc/self/cgroup")
_HIERARCHIES = Path("/sys/fs/cgroup")
_UNCHECKED_BYTES = 2**20  # Making this little is quicker than asking whether there is room.


class Memory(NamedTuple):
    """Bytes in all, and those that can still be had without swapping."""

    total: int
    available: int


def memory() -> Memory:
    """The machine's memory, or less in a container or job that has a limit."""
    host = psutil.virtual_memory()
    bounds = [Memory(host.total, host.available), *filter(None, map(_bound, _limited_cgroups()))]
    return Memory(min(bound.total for bound in bounds), min(bound.available for bound in bounds))


def check_memory(n_bytes: int, subject: str, way_out: str) -> None:
    """Refuse, before any work, to make something larger than the free memory."""
    if n_bytes > _UNCHECKED_BYTES and n_bytes > (free := memory().available):
        raise MemoryError(
            f"{subject} needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. {way_out}"
        )


@cache
def _limited_cgroups() -> list[Path]:
    total = psutil.virtual_memory().total
    return [folder for folder in _cgroups() if (bound := _bound(folder)) and bound.total < total]


def _cgroups() -> Iterator[Path]:
    """The folders of this process's cgroup and of its ancestors, whose limits all apply.

    A container may see its own cgroup as the root, and then the deeper folders do not exist.
    """
    with suppress(OSError):  # Only Linux has cgroups.
        for membership in _MEMBERSHIPS.read_text(errors="surrogateescape").splitlines():
            _, controllers, name = membership.split(":", 2)
            if controllers in ("", "memory"):  # Version 2 has one hierarchy, with no name.
                own = PurePosixPath(name.lstrip("/"))
                yield from (_HIERARCHIES / controllers / path for path in [own, *own.parents])


def _bound(cgroup: Path) -> Memory | None:
    """A cgroup's limit and what is left of it, or None if it has no limit."""
    try:
        lines = (cgroup / "memory.stat").read_text().splitlines()
        counts = {name: int(count) for name, count in map(str.split, lines)}
        if (version_1 := cgroup / "memory.limit_in_bytes").exists():
            limit = int(version_1.read_text())
            limit = min(limit, counts.get("hierarchical_memory_limit", limit))  # Unseen ancestors'.
            used, prefix = int((cgroup / "memory.usage_in_bytes").read_text()), "total_"
        else:
            limit = int((cgroup / "memory.max").read_text())  # With no limit, it holds "max".
            used, prefix = int((cgroup / "memory.current").read_text()), ""
    except (OSError, ValueError):
        return None
    # Cached files count as used, but the kernel drops them before it runs out.
    cached = sum(counts.get(f"{prefix}{state}_file", 0) for state in ("active", "inactive"))
    return Memory(limit, max(limit - max(used - cached, 0), 0))

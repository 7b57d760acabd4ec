"""Compiled kernels on disk.

Numba's own files will not do. They are stamped with a kernel's source file alone, so they miss an
upgrade of its callees. They have no checksum, so damaged code is run. And their shared index lets
two processes claim one file name. Numba has no public way to replace them, so all that rests on
its internals stands here.
"""

import pickle
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize


def _hash_sources(package: Path) -> bytes:
    files = sorted(path for path in package.rglob("*.py") if path.is_file())
    return sha256(b"".join(sha256(path.read_bytes()).digest() for path in files)).digest()


# Taken on import, so that a process that outlives an upgrade does not pass its code off as new.
_PACKAGE_STAMP = _hash_sources(Path(__file__).parents[1])
_CHECKSUM_SIZE = sha256().digest_size


class _KernelFiles:
    """A file for each signature and target of a kernel: a checksum, then the code.

    The checksum covers the stamp too. So a stale, damaged or half-written file is simply a miss,
    and writers need no lock.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum, code = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if checksum == self._checksum(code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        self._path(key).write_bytes(self._checksum(code) + code)

    def _path(self, key: Any) -> Path:
        variant = repr((key, sys.implementation.cache_tag, numba.config.BOUNDSCHECK))
        return self._folder / f"{self._name}.{sha256(variant.encode()).hexdigest()[:16]}.nbc"

    def _checksum(self, code: bytes) -> bytes:
        return sha256(self._stamp + code).digest()


class _KernelCache(caching.FunctionCache):
    """Numba's choice of folder and its serialised form, in files of our own."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # Numba's stamp stands for the sources where they cannot be listed, as in a zip archive.
        stamp = repr((_PACKAGE_STAMP, self._impl.locator.get_source_stamp(), numba.__version__))
        name = f"{function.__module__.rpartition('.')[2]}.{function.__code__.co_name.strip('<>')}"
        self._cache_file = _KernelFiles(Path(self.cache_path), name, stamp.encode())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the next process a compilation, and no more.
            super().save_overload(signature, compiled)


def cache_on_disk(dispatcher: Any) -> None:
    """Keep what a Numba function compiles until any source file of this package changes."""
    with suppress(RuntimeError):  # No folder is writable, so each process compiles.
        dispatcher._cache = _KernelCache(dispatcher.py_func)

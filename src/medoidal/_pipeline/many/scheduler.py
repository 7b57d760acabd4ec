"""Where the passes over many files run: on Dask's local threads, or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any

from medoidal._runtime.passes import thread_count

CONNECT_SECONDS = 5.0  # Dask's own 30 makes a mistyped address look like a hang.


@contextmanager
def on_dask(address: str | None) -> Iterator[None]:
    """Run the Dask graphs inside on the scheduler at `address`, or else on threads."""
    if not all(map(find_spec, ["dask", "distributed", "pandas", "pyarrow"])):
        raise ValueError(
            "Several files, a very large one and --scheduler need Dask. Install the extra from "
            "medoidal's source folder with `pip install '.[dask]'`, or with "
            "`pip install 'medoidal[dask] @ git+URL'`."
        )
    import dask

    if address is None:
        with dask.config.set(num_workers=thread_count()):
            yield
        return

    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    with _connect(address) as client, dask.config.set(scheduler=client):
        _check_workers(client, address)
        try:
            yield
        except KilledWorker:
            raise MemoryError(
                "Several workers died on one task, most likely for lack of memory. Give them "
                "more, or cut the input into smaller files."
            ) from None
        except CancelledError as error:
            raise ConnectionError(f"The scheduler at {address} gave up: {error}") from None


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from None
    except ValueError:
        raise ValueError(f"--scheduler takes tcp://HOST:PORT, not {address!r}.") from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=2 * CONNECT_SECONDS)
        versions = {*client.run(version, "medoidal").values()}
    except TimeoutError:
        raise ConnectionError(f"The scheduler at {address} has no workers.") from None
    except PackageNotFoundError:
        versions = set()
    if versions != {own := version("medoidal")}:
        raise ValueError(f"Every worker of {address} needs medoidal {own} installed.")

"""Writing several files so that all of them appear, or none."""

import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace another file."""
    sources = [path for path in inputs if path.exists()]
    planned = set()
    for path in outputs:
        if path.exists() and not path.is_file():
            raise ValueError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and any(map(path.samefile, sources)):
            raise ValueError(f"{path} is the input, which is never replaced. Name another file.")
        if path.resolve() in planned:
            raise ValueError(f"{path} is named for two outputs. Give each its own file.")
        planned.add(path.resolve())


@contextmanager
def staged() -> Iterator[Callable[[Path], Path]]:
    """Yields a function that gives a draft's path for a file. Drafts move into place on success."""
    drafts: dict[Path, Path] = {}

    def draft_for(path: Path) -> Path:
        target = path.resolve()
        draft = _hidden_beside(target)
        with _errors_naming(path):
            draft.touch(exist_ok=False)
        drafts[draft] = target
        if target.exists():  # A private file stays private.
            shutil.copymode(target, draft)
        return draft

    try:
        yield draft_for
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yields an empty draft. On success it takes the place of the folder and all that is in it."""
    target = path.resolve()
    draft, discarded = _hidden_beside(target), _hidden_beside(target)
    with _errors_naming(path):
        draft.mkdir()
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        if target.exists():
            target.rename(discarded)
        draft.rename(target)
    except BaseException:
        if discarded.exists():
            discarded.rename(target)
        draft.rename(discarded)  # Tasks that still run can then add no file to it.
        raise
    finally:
        shutil.rmtree(discarded, ignore_errors=True)


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{secrets.token_hex(6)}{target.suffix}")


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None

"""Writing several files so that all of them appear, or none."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medoidal._tables.io.signals import unwinding_on_signals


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


class _StagedFile:
    """A hidden file or folder that is to take the place of the one `named`."""

    def __init__(self, named: Path) -> None:
        self.named, self.target = named, named.resolve()
        self.path, self._old = self._hidden_path(), self._hidden_path()

    def _hidden_path(self) -> Path:
        suffix = "".join(self.named.suffixes[-2:])  # It tells the format, as in .csv.gz.
        return self.target.with_name(f".{secrets.token_hex(6)}{suffix}")

    def move_into_place(self, may_be_undone: bool) -> None:
        if self.target.is_dir():  # No rename replaces a folder that has files in it.
            self.target.rename(self._old)
        elif self.target.exists() and may_be_undone:
            shutil.copy2(self.target, self._old)
        self.path.replace(self.target)

    def undo(self) -> None:
        if self.path.exists() and self.target.exists():  # Nothing has moved.
            return
        with suppress(OSError):
            if self._old.exists():
                self._old.replace(self.target)
            else:
                self.target.unlink()

    def discard(self) -> None:
        with suppress(OSError):
            if self.path.is_dir():  # Once it has moved, tasks that still run can add no file.
                self.path = self.path.rename(self._hidden_path())
        _remove(self.path)
        if self.target.exists():  # Otherwise the backup is all that is left.
            _remove(self._old)


class Drafts:
    """Outputs in the making. Write each before asking for the next, and ask for the largest last.

    The last to move into place needs no backup, and only it may be a folder.
    """

    def __init__(self) -> None:
        self._drafts: list[_StagedFile] = []

    def __call__(self, path: Path, is_folder: bool = False) -> Path:
        """An empty draft of the file or folder at `path`."""
        self._drafts.append(draft := _StagedFile(path))
        with errors_naming(path):
            if is_folder:
                draft.path.mkdir()
            else:
                draft.path.touch(exist_ok=False)
            if draft.target.exists():  # A private file stays private.
                shutil.copymode(draft.target, draft.path)
        return draft.path

    def __str__(self) -> str:
        return " and ".join(str(draft.named) for draft in self._drafts) or "the output"

    def _name_of(self, error: OSError) -> Path | None:
        """The output that could not be written, if the error is about one."""
        if error.filename is None:  # As from a write to an open file.
            return self._drafts[-1].named if self._drafts else None
        failed = Path(str(error.filename))
        for draft in self._drafts:
            if failed.is_relative_to(draft.path):
                return draft.named / failed.relative_to(draft.path)
        return None

    def _move_into_place(self) -> None:
        try:
            for draft in self._drafts:
                with errors_naming(draft.named):
                    draft.move_into_place(may_be_undone=draft is not self._drafts[-1])
        except BaseException:
            if self._drafts[-1].path.exists():  # A signal may come just after the last move.
                for draft in self._drafts:
                    draft.undo()
            raise


@contextmanager
def staged() -> Iterator[Drafts]:
    """Yields drafts, which move into place on success. An error names the output, not its draft."""
    drafts = Drafts()
    with unwinding_on_signals(lambda: f"writing {drafts}"):
        try:
            yield drafts
            drafts._move_into_place()
        except OSError as error:
            if (name := drafts._name_of(error)) is None:
                raise
            with errors_naming(name):
                raise
        finally:
            for draft in drafts._drafts:
                draft.discard()


@contextmanager
def errors_naming(name: Path | str) -> Iterator[None]:
    """An error of the system inside is about the file with this name."""
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(name)) from error


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()

import errno
import gc
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from command_runner import customers, refusal, run
from PIL import Image

from medoidal import KMeans, save
from medoidal._tables.io.atomic import staged

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    customers().write_csv("parts/a.csv")
    Image.linear_gradient("L").resize((40, 40)).save("photo.png")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextmanager
def files_limited_to(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # XlsxWriter leaves its sheet open.
@pytest.mark.parametrize(
    "command",
    [
        *(f"cluster parts/a.csv -o out.{kind}" for kind in ("csv", "csv.gz", "parquet", "xlsx")),
        "cluster parts/a.csv --report out.html",
        "cluster parts/a.csv --save out.npz",
        "cluster parts -o out",
        "segment photo.png -o out.bmp",
    ],
)
def test_a_full_disk_gets_one_line_and_changes_nothing(command):
    arguments = command.split()
    run(*arguments, "-k", 2)
    before = contents()
    with files_limited_to(1500 if "segment" in command else 300):
        message = refusal(*arguments, "-k", 3)
    gc.collect()  # Or that sheet's warning would come in a later test.
    assert message.startswith(f"Error: {arguments[-1]}")
    assert "File too large" in message
    assert contents() == before


def test_a_failed_save_names_its_file():
    model = KMeans(2, random_state=0).fit(np.eye(3))
    with files_limited_to(100), pytest.raises(OSError, match=r"too large: 'model\.npz'"):
        save(model, "model.npz")


@pytest.mark.parametrize("held", ["old", "new", "parts"])
def test_a_refused_move_undoes_the_others(monkeypatch, held):
    def refusing(move):
        def attempt(source, target):
            if held in (source.name, target.name):
                raise PermissionError(errno.EACCES, "In use", str(source))
            return move(source, target)

        return attempt

    def write():
        with staged() as draft_for:
            draft_for(Path("old")).write_text("changed")
            draft_for(Path("new")).write_text("changed")
            (draft_for(Path("parts"), is_folder=True) / "b.csv").touch()

    Path("old").write_text("kept")
    before = contents()
    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(Path, "rename", refusing(Path.rename))
    with pytest.raises(PermissionError, match=f"In use: '{held}'"):
        write()
    assert contents() == before


def test_sigterm_leaves_no_draft(monkeypatch):
    def terminate(*arguments):
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        os.kill(os.getpid(), signal.SIGTERM)

    before = contents()
    monkeypatch.setattr("medoidal._tables.io.writing.write_workbook", terminate)
    result = run("cluster", "parts/a.csv", "-k", 3, "-o", "out.xlsx", "--save", "m", status=143)
    assert result.stderr == "Error: Stopped by SIGTERM while writing m and out.xlsx.\n"
    assert contents() == before
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

"""Compiled code is reused while it is whole and current, and is otherwise compiled again."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import medoidal

SCRIPT = "from medoidal._runtime.jit import kernel\ndouble = kernel(lambda x: 2 * x)\n"


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Defines one kernel anew on each call, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (script := tmp_path / "script.py").write_text(SCRIPT)
    return lambda: runpy.run_path(str(script), run_name=__name__)["double"]


def was_cached(double, value=21):
    result = double(value)
    assert (result, type(result)) == (2 * value, type(value))
    return bool(double.stats.cache_hits)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:400] + bytes(400) + content[800:],
    ],
    ids=["empty", "truncated", "partly zeroed"],
)
def test_a_damaged_file_is_a_miss_and_is_mended(fresh_kernel, tmp_path, damage):
    assert not was_cached(fresh_kernel())
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_cached(fresh_kernel()) for _ in range(2)] == [False, True]


def test_a_file_that_cannot_be_written_or_read_is_a_miss(fresh_kernel, tmp_path):
    fresh_kernel()(21)
    (file,) = tmp_path.rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert [was_cached(fresh_kernel()) for _ in range(2)] == [False, False]


def test_types_that_are_compiled_side_by_side_keep_their_own_code(fresh_kernel):
    first, second = fresh_kernel(), fresh_kernel()
    assert [was_cached(first, 21), was_cached(second, 0.25)] == [False, False]
    assert [was_cached(fresh_kernel(), value) for value in (21, 0.25)] == [True, True]


def test_code_with_bounds_checks_is_kept_apart(fresh_kernel, monkeypatch):
    fresh_kernel()(21)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert not was_cached(fresh_kernel())


def test_a_change_to_a_callee_in_another_file_recompiles(tmp_path):
    package = tmp_path / "medoidal"
    shutil.copytree(Path(medoidal.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "caller.py").write_text(
        "from medoidal.callee import answer\n"
        "from medoidal._runtime.jit import kernel\n"
        "ask = kernel(lambda: answer())\n"
        "print(ask(), len(ask.stats.cache_hits))"
    )

    def answer_and_hits(answer):
        (package / "callee.py").write_text(
            f"from medoidal._runtime.jit import helper\nanswer = helper(lambda: {answer})"
        )
        command = [sys.executable, "-B", "-c", "import medoidal.caller"]
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        return tuple(map(int, printed.split()))

    assert [answer_and_hits(answer) for answer in (1, 1, 2)] == [(1, 0), (1, 1), (2, 0)]


def test_running_without_the_compiler_is_refused_with_the_cause(fresh_kernel, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RuntimeError, match="NUMBA_DISABLE_JIT"):
        fresh_kernel()(21)

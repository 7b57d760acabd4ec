"""From a file or standard input to its bytes, and from those to text."""

import gzip
import io
import re
import sys
import zlib
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

import chardet

from medoidal._tables.io.layout import NoRowsError
from medoidal._tables.io.limits import check_size

_TELLING_LINES = 1_000  # The detector's time grows with the text, and its accuracy soon stops.
# A lone è or ± fits many encodings about as well, or as badly. One is by far the commonest, so
# its confidence is doubled and then raised.
_USUAL, _USUAL_ODDS, _USUAL_LEAD = "Windows-1252", 2, 0.001
# Between ASCII bytes these are signs of units, yet "°C" and "µg" pass for two Korean syllables,
# and "m³" for Polish.
_LONE_UNIT_SIGNS = re.compile(rb"(?<![\x80-\xff])(?:[\xb0\xb5]|m\xb3(?!\w))(?![\x80-\xff])")


def read_bytes(path: Path) -> bytes:
    """A file's bytes, or standard input's for `-`, gunzipped if need be."""
    if str(path) == "-":
        data = _read_within_limit(sys.stdin.buffer)
    else:
        check_size(path.stat().st_size)
        data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read_within_limit(gzip.open(io.BytesIO(data)))  # noqa: SIM115
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    if not data:
        raise NoRowsError("The file is empty.")
    return data


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    buffer = io.BytesIO()
    while buffer.write(stream.read(2**24)):
        check_size(buffer.tell())
    return buffer.getvalue()


def find_encoding(data: bytes) -> str | None:
    """The likeliest encoding, or None for bytes that are no text."""
    # Lines of plain digits say nothing, and would drown a few accents. UTF-16 has no such lines.
    lines = () if data.isascii() or b"\0" in data else filterfalse(bytes.isascii, io.BytesIO(data))
    telling = b"".join(islice(lines, _TELLING_LINES))
    sample = _LONE_UNIT_SIGNS.sub(b" ", telling) or data[: 2**16]
    if telling and sample.isascii():
        return _USUAL
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample),
        prefer_superset=True,
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in guesses}
    if _USUAL in scores:
        scores[_USUAL] = _USUAL_ODDS * scores[_USUAL] + _USUAL_LEAD
    return max(scores, key=scores.__getitem__)


def decode(data: bytes, encoding: str | None) -> str:
    """The text, without a byte order mark."""
    if encoding is None:
        raise ValueError(
            "The file is not a workbook, Parquet or .npy, and it has bytes that text does not. If "
            "it is text, name its encoding, such as --encoding utf-8."
        )
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"--encoding: there is no encoding {encoding!r}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not {encoding} text. Pass --encoding.") from None

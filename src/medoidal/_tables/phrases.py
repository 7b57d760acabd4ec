"""Counts, lists, numbers and users' text, as messages and summaries put them."""

import re
from collections.abc import Sequence

# The options that end a note, as in "Standardised 3 columns (--scale)."
OPTION_HINT = re.compile(r" \(-[^()]*\)(?=\.$)")


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 9 more"."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(text: str, most: int) -> str:
    """One printable line of at most `most` characters."""
    line = "".join(c if c.isprintable() else " " for c in text.strip()[: most + 1])
    return line if len(line) <= most else line[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def number_text(value: float, digits: int = 4) -> str:
    """A rounded number, without an exponent where people would use none."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:.0f}" if 1900 <= value <= 2100 else f"{value:,.0f}"
    return f"{value:.{digits}g}"


def amount_text(amount: float) -> str:
    """A size or a limit, with the digits that tell whether one exceeds the other."""
    return f"{amount:,.0f}" if amount >= 10_000 else f"{amount:,.6g}"


def share_text(share: float) -> str:
    """A percentage that never rounds to none or to all."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"

"""Notes on single files, and their summary over many."""

from collections import defaultdict

from medoidal._tables.phrases import listed

Remarks = list[tuple[str, str]]  # Notes, each with the file that it is about.
_MOST_REMARKS = 8


def remark_notes(remarks: Remarks) -> list[str]:
    """One note for each different remark, with the files that it is about."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for note, name in remarks:
        files[note][name] = None
    notes = [f"{listed(list(names), 3)}: {note}" for note, names in files.items()]
    if len(notes) > _MOST_REMARKS:
        notes[_MOST_REMARKS - 1 :] = [f"And {len(notes) - _MOST_REMARKS + 1:,} more such notes."]
    return notes

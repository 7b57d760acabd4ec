"""Notes on single files, and their summary over many."""

from collections import defaultdict

from medoidal._tables.phrases import listed

FileNotes = list[tuple[str, str]]  # Notes, each with the file that it is about.
_MOST_NOTES = 8  # More would push the clusters off the screen.


def summarise_file_notes(file_notes: FileNotes) -> list[str]:
    """One note for each different one, with the files that it is about."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for note, name in file_notes:
        files[note][name] = None
    notes = [f"{listed(list(names), 3)}: {note}" for note, names in files.items()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"And {len(notes) - _MOST_NOTES + 1:,} more such notes."]
    return notes

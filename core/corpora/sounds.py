"""Many clips taken by their sound and not by their names, and what reading them brought to notice."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import EarmarkError
from ..storage.files import digest_of

_NOTES_LISTED = 20


def content_of(path: Path) -> str:
    """A hash of a file, by which clips are put in order without decoding them. Empty if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def sampled_rows(contents: Sequence[str], groups: Sequence[str], most: int, seed: int) -> list[int]:
    """A sample of rows, from each group in turn. It is drawn by their contents, whatever their names."""
    repeats, taken, lots, turns = Counter[str](), Counter[str](), [], {}
    for content in contents:
        repeats[content] += 1  # several rows may be cut from one recording
        lots.append(digest_of([seed, content, repeats[content]]))
    for row in sorted(range(len(lots)), key=lots.__getitem__):
        taken[groups[row]] += 1
        turns[row] = taken[groups[row]], groups[row]
    return sorted(sorted(turns, key=turns.__getitem__)[:most])


def rows_with_sounds(
    names: Sequence[str], digest_at: Callable[[int], str], wanted: Mapping[str, str]
) -> list[int]:
    """The rows that hold the `wanted` digests, each of which comes with the name that it had.

    Rows with those names are decoded first, and the rest only while a sound is still missing. A row with
    such a name that cannot be read is kept, so that the run reports it.
    """
    missing, known, rows = set(wanted), set(wanted.values()), []
    for row in sorted(range(len(names)), key=lambda row: names[row] not in known):
        if not missing and names[row] not in known:
            break
        try:
            digest = digest_at(row)
        except EarmarkError:
            rows += [row] * (names[row] in known)
            continue
        rows += [row] * (digest in wanted)
        missing.discard(digest)
    return sorted(rows)


def clip_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """The first of the clips' notes, each with its clip's name, and a count of the rest."""
    lines = [note if name in note else f"{name}: {note}" for name in sorted(notes) for note in notes[name]]
    more = len(lines[_NOTES_LISTED:])
    return lines[:_NOTES_LISTED] + [f"There are {more:,} more such notes about the clips."] * bool(more)

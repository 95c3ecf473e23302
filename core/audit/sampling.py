"""A sample of a large folder, drawn by the files' contents so that renaming them changes nothing."""

from dataclasses import replace

from ..corpora.clip_set import ClipSet
from ..corpora.sounds import content_of, sampled_rows
from ..errors import EarmarkError


def check_sample(most: int | None) -> None:
    if most is not None and most < 1:
        raise EarmarkError(f"A sample needs at least one clip, not {most}.")


def sampled(listed: ClipSet, most: int | None, seed: int) -> ClipSet:
    """At most so many clips, taken from each class in turn."""
    if most is None or len(listed.clips) <= most:
        return listed
    contents = [content_of(listed.folder / each.name) for each in listed.clips]
    rows = sampled_rows(contents, [each.label for each in listed.clips], most, seed)
    kept = {listed.clips[row].name for row in rows}
    clips, repeats = ([each for each in some if each.name in kept] for some in (listed.clips, listed.repeats))
    note = f"Only {most:,} of the {len(listed.clips):,} clips were read, so bad files may be among the rest."
    return replace(listed, clips=clips, repeats=repeats, notes=[*listed.notes, note])

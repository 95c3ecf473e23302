"""Labels, speakers and other columns that are read from files' names, by a pattern such as "{label}_*"."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from ..errors import EarmarkError
from .clip_set import ClipSet, Listed


def name_pattern(pattern: str) -> re.Pattern[str]:
    """The pattern for file names. A field in braces takes as little as it can, and * stands for anything."""
    pieces = re.split(r"\{([^\W\d]\w*)\}", pattern)
    if not (fields := pieces[1::2]) or len(set(fields)) < len(fields):
        raise EarmarkError(
            f'The pattern {pattern!r} must name each of its fields once, as in "{{label}}_{{speaker}}_*".'
        )
    return re.compile(
        "".join(
            f"(?P<{piece}>[^/]+?)" if at % 2 else re.escape(piece).replace(r"\*", "[^/]*")
            for at, piece in enumerate(pieces)
        )
    )


def by_names(found: ClipSet, pattern: str) -> ClipSet:
    """The clips with what their names say, with or without the suffix. A slash reaches into their folders."""
    expression, clips, skipped = name_pattern(pattern), list[Listed](), dict(found.skipped)
    for each in found.clips:
        end = PurePosixPath(*PurePosixPath(each.name).parts[-1 - pattern.count("/") :])
        if not (match := expression.fullmatch(str(end.with_suffix(""))) or expression.fullmatch(str(end))):
            skipped[each.name] = f"Its name does not fit {pattern}."
            continue
        cells = match.groupdict()
        label, speaker = cells.pop("label", each.label), cells.get("speaker", each.speaker)
        also = () if "label" in expression.groupindex else each.also
        clips.append(
            replace(each, label=label, speaker=speaker, metadata={**each.metadata, **cells}, also=also)
        )
    if found.clips and not clips:
        raise EarmarkError(f"No file's name fits {pattern}. The first is {found.clips[0].name}.")
    return replace(found, clips=clips, skipped=skipped)

"""Time labels that are no table: Praat's TextGrids, ELAN's own files, and subtitles."""

import re
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from ..errors import EarmarkError
from ..tables.sheet import clean
from .regions import Region

_PRAAT_EXPONENT = re.compile(r"^(\s*(?:\w+ = )?)(\d+(?:\.\d+)?e[-+]?\d{1,2})\s*$", re.IGNORECASE)
_DEEPEST_TIER = 10
_SUBTITLE = re.compile(r"^\s*(WEBVTT|\[Script Info\]|[\d:.,]+ *--> *\d+:)", re.MULTILINE)


def document_regions(text: str, name: str) -> list[Region] | None:
    """The regions of such a file, which is known by how it starts. None if it is something else."""
    text = "\n".join(text.strip().splitlines()) + "\n"
    if "ooTextFile" in text[:200]:
        read, what = _textgrid, "TextGrid. Save it again from Praat"
    elif "<ANNOTATION_DOCUMENT" in text[:1000]:
        read, what = _elan, "ELAN file. Save it again from ELAN"
    elif _SUBTITLE.search(text[:1000]):
        read, what = _subtitles, "file of subtitles. Export it again"
    else:
        return None
    try:
        return list(read(text))
    except EarmarkError as error:
        raise EarmarkError(f"{name}: {error}") from None
    except Exception as error:  # these readers pass on whatever their parsing raises
        raise EarmarkError(f"{name} is not a whole {what}. ({error})") from error


def _textgrid(text: str) -> Iterator[Region]:
    """The intervals of every interval tier. Points have no length, so they mark nothing."""
    from praatio import textgrid

    # Praat writes small times with an exponent, which praatio does not read.
    lines = (
        _PRAAT_EXPONENT.sub(lambda time: f"{time[1]}{Decimal(time[2]):f}", each) for each in text.split("\n")
    )
    with tempfile.TemporaryDirectory() as folder:  # praatio reads only paths
        copy = Path(folder) / "labels.TextGrid"
        copy.write_text("\n".join(lines), encoding="utf-8")
        grid = textgrid.openTextgrid(str(copy), False, reportingMode="silence", duplicateNamesMode="rename")
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    return (Region(*interval) for tier in tiers for interval in tier.entries)


def _elan(text: str) -> Iterator[Region]:
    """The annotations of every tier that have both their times, or that refer to one that has."""
    root = ElementTree.fromstring(text)  # pympi fails on a file that names no schema
    media = sorted(root.iter("MEDIA_DESCRIPTOR"), key=lambda each: "audio" not in each.get("MIME_TYPE", ""))
    origin = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    slots = {each.get("TIME_SLOT_ID"): each.get("TIME_VALUE") for each in root.iter("TIME_SLOT")}
    annotations = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    for each in annotations.values():
        timed = each
        for _ in range(_DEEPEST_TIER):
            timed = annotations.get(timed.get("ANNOTATION_REF", ""), timed)
        start, end = (slots.get(timed.get(f"TIME_SLOT_REF{side}")) for side in (1, 2))
        if start and end:
            label = clean(each.findtext("ANNOTATION_VALUE", ""))
            yield Region((origin + int(start)) / 1000, (origin + int(end)) / 1000, label)


def _subtitles(text: str) -> Iterator[Region]:
    import pysubs2

    if text.startswith("WEBVTT"):  # pysubs2 would add a cue's name, or a remark, to the cue before it
        text = "\n\n".join(["WEBVTT", *re.findall(r"^.*-->.*(?:\n(?!.*-->).+)*", text, re.MULTILINE)])
    cues = pysubs2.SSAFile.from_string(text)
    if len(cues) < text.count("-->"):
        raise ValueError("some of its times cannot be read")
    return (
        Region(cue.start / 1000, cue.end / 1000, clean(cue.plaintext)) for cue in cues if not cue.is_comment
    )

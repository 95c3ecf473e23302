"""A scan as files: its detections for Raven, Audacity or a spreadsheet, and its false alarms as clips."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from ...audio.codec import encode_audio
from ...audio.regions import Region
from ...errors import EarmarkError
from ...scan.counting import Counted, Detection
from ...scan.result import SCANS, Recording
from ...storage.exports import check_export, write_export, zipped
from ...storage.portable import without_absolute_paths
from ...storage.uploads import safe_name
from ..escape import for_spreadsheet
from ..explanation.raven import SUFFIX as RAVEN
from ..explanation.raven import Selection, raven_table
from .words import DETECTION_COLUMNS, detection_rows

_LONGEST_CLIP = 10.0
_VERDICTS = {True: "right", False: "false", None: ""}


def as_json(counted: Counted) -> bytes:
    """A baseline, which may be committed, and so names no folder of this machine."""
    scan = counted.scan
    recordings = tuple(replace(each, path=each.name) for each in scan.recordings)
    document = SCANS.encode(replace(scan, threshold=counted.threshold, recordings=recordings))
    folders = {Path(each.path.removesuffix(each.name)) for each in scan.recordings}
    return without_absolute_paths(document, [scan.model.source, *folders], None)


def as_csv(counted: Counted) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, DETECTION_COLUMNS)
    writer.writeheader()
    for row in detection_rows(counted):
        writer.writerow(row | {key: for_spreadsheet(row[key]) for key in ("file", "label")})
    return text.getvalue().encode("utf-8-sig")


def as_raven_table(counted: Counted) -> bytes:
    recordings, top = counted.scan.recordings, (counted.scan.model.sample_rate or 0) / 2
    elapsed = [0.0, *accumulate(each.seconds for each in recordings)]
    selections = []
    for each in counted.detections:
        heard, box = recordings[each.recording], Region(each.start, each.end, each.label, 0, top)
        more = (f"{each.score:.6g}", _VERDICTS[each.is_right], str(each.group or ""))
        selections.append(Selection(box, heard.path, elapsed[each.recording], more, heard.channel or 1))
    return raven_table(selections, ("Score", "Verdict", "Group"))


def as_audacity_labels(counted: Counted) -> bytes:
    if len(counted.scan.recordings) > 1:
        raise EarmarkError(f"Audacity's labels are for one recording. For several, save {RAVEN} or .csv.")
    lines = []
    for each in counted.detections:
        label = " ".join(each.label.split()) + " (false)" * (each.is_right is False)
        lines.append(f"{each.start:.6f}\t{each.end:.6f}\t{label}\n")
    return "".join(lines).encode()


EXPORTS: dict[str, Callable[[Counted], bytes]] = {
    ".json": as_json,
    ".csv": as_csv,
    ".txt": as_audacity_labels,
    RAVEN: as_raven_table,
}


def heard_stretch(detection: Detection) -> Region:
    """What to play and export: the detection with its best window, or of a long one the part around that."""
    best = detection.best
    reach = max(0, _LONGEST_CLIP - (best.end - best.start)) / 2
    start, end = max(detection.start, best.start - reach), min(detection.end, best.end + reach)
    return Region(min(start, best.start), max(end, best.end))


def hard_negatives(counted: Counted) -> Iterator[tuple[str, bytes]]:
    """Each false alarm's path and sound. Its folder is `not LABEL`, since it may hold some other class."""
    for each in counted.detections:
        if each.is_right is False:
            recording, stretch = counted.scan.recordings[each.recording], heard_stretch(each)
            # A frame's surroundings must not bring in the real thing.
            right = [mark for mark in recording.marks if mark.is_right and mark.label == each.label]
            real = [*recording.truth.get(each.label, ()), *right]
            start = max([stretch.start, *(near.end for near in real if near.end <= each.start)])
            end = min([stretch.end, *(near.start for near in real if near.start >= each.end)])
            clip = recording.clip(Region(start, end))
            name = f"{safe_name(f'not {each.label}')}/{_prefix(recording)}{each.start:.2f}s.wav"
            yield name, encode_audio(clip.samples, clip.rate, subtype="FLOAT")


def negatives_zip(counted: Counted) -> bytes:
    return zipped(hard_negatives(counted))


def write_negatives(counted: Counted, folder: Path, *, overwrite: bool) -> int:
    """Write the false alarms and count them. They replace Earmark's own earlier clips of this audio."""
    written = set()
    for name, sound in hard_negatives(counted):
        write_export(folder / name, sound, overwrite=overwrite)
        written.add(folder / name)
    prefixes = tuple(map(_prefix, counted.scan.recordings))
    for label in counted.scan.classes:
        for path in set((folder / safe_name(f"not {label}")).glob("*.wav")) - written:
            if path.name.startswith(prefixes):  # it may since have been marked as right
                with suppress(EarmarkError):
                    check_export(path, overwrite=False)
                    path.unlink()
    return len(written)


def _prefix(recording: Recording) -> str:
    return f"{safe_name(Path(recording.name).stem)}-{recording.digest[:6]}_"

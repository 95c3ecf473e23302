"""Runs an audit of the data alone. Measures are saved as they come, so a stopped run goes on."""

import hashlib
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...audio.clip import Clip
from ...audio.codec import load_audio
from ...corpora.clip_set import ClipSet, ClipSource, Listed
from ...corpora.sounds import clip_notes, content_of
from ...errors import EarmarkError
from ...progress import no_progress
from ...requests import Context
from ...storage.documents import Cache
from ...storage.files import digest_of, read_bytes
from ...tables.sheet import first_few, plain_name
from ...units import Failed, Unit, run_units, unless_hopeless
from ..model.classes import LONGEST_SECONDS
from ..model.halves import FEWEST
from ..model.result import AUDITS
from ..sounds import Sound, as_sounds, excerpt
from .causes import Sample, giveaways_in
from .copies import groups_of_copies
from .measures import Measured, Value, as_measured, measure_files
from .result import COLUMN, CONFLICT, LEAK, SILENT, Copies, DataAudit, DataPlan

Row = tuple[Listed, Measured]

_SAMPLE, _FEWEST_SAMPLED, _MOST_SAMPLED = 1600, 20, 200  # clips in all, and of a class
_FILES_A_SAVE, _BAD_FILES_HEARD = 10, 4
_SECONDS_A_CLASS = 0.5
_METHOD = 5  # raised when a measure changes, so that a repeat does not pick up older ones
_SPLIT_COLUMNS = ("split", "subset", "set", "partition", "fold")
_ANOTHER_LABEL = re.compile(r".*(label|class|target|categor|emotion|species).*|y")
_MEASURES = Cache[list[Measured | str]]("data-measures", list[Measured | str])


def run_data_audit(
    source: ClipSource, listed: ClipSet, seed: int, context: Context, *, files_only: bool = False
) -> DataAudit:
    """Audit the clips themselves, or with `files_only` just look for bad files."""
    rng, skipped, notes = np.random.default_rng(seed), dict(listed.skipped), list(listed.notes)
    folder = Path(source.folder)
    # A file that is listed under two splits leaks, just as a copy of it would.
    clips = sorted(
        [*listed.clips, *listed.repeats],
        key=lambda each: (content_of(folder / each.name), each.label, each.speaker),
    )
    clips = [clips[row] for row in rng.permutation(len(clips))]
    rate = _common_rate(folder, clips)

    def load(name: str) -> Clip:
        return as_measured(replace(load_audio(folder / name), name=name), rate)

    most = 0 if files_only else _sampled(len({each.label for each in clips}))
    everything = sorted(_measure(folder, clips, rate, most, skipped, context), key=lambda row: row[1].digest)
    notes += clip_notes({each.name: measured.notes for each, measured in everything})
    silent = [each for each, measured in everything if measured.is_silent]
    rows = [row for row in everything if not row[1].is_silent]
    context.progress("Looking for copies", 0, 1)
    groups = groups_of_copies([each.digest for _, each in rows], [each.fingerprint for _, each in rows])
    # Copies would tell each other's labels, so only one of each group is checked.
    spare = {row for group in groups for row in [each for each in group if rows[each][1].values][1:]}
    sample = [row for number, row in enumerate(rows) if row[1].values and number not in spare]
    counts, measured = (Counter(each.label for each, _ in some) for some in (everything, sample))
    classes = sorted(label for label in measured if FEWEST <= measured[label] <= len(sample) - FEWEST)
    speakers_apart = _can_keep_speakers_apart(sample, classes, notes)
    split = next(
        (name for usual in _SPLIT_COLUMNS for name in _columns(rows) if plain_name(name) == usual), None
    )
    if any(each.values["length"] > LONGEST_SECONDS for _, each in sample):  # type: ignore[operator]
        notes.append(
            f"Some clips are long, so only their first {LONGEST_SECONDS} s were searched for shortcuts."
        )
    checks = _checks(sample, split, notes) if classes else {}
    groups_of = [(speakers_apart and each.speaker) or measured.digest for each, measured in sample]
    tested, unmeasured = giveaways_in(Sample(sample, checks, groups_of, load), classes, rng, context.progress)
    audit = DataAudit(
        source=source,
        seed=seed,
        clips=dict(sorted(counts.items())),
        measured=dict(sorted(measured.items())),
        tested=tested,
        too_few=sorted(set(counts) - set(classes)),
        speakers_apart=speakers_apart,
        copies=sorted((_copies([rows[r] for r in group], split) for group in groups), key=lambda c: c.names),
        leaking_speakers=_leaking_speakers(rows, split),
        split_column=split,
        skipped=dict(sorted(skipped.items())),
        notes=notes,
        names_speakers=any(each.speaker for each, _ in rows),
        silent=sorted({each.name for each in silent}),
        silent_labels=tuple(sorted({each.label for each in silent})),
        unmeasured=unmeasured,
    )
    return audit if files_only else replace(audit, heard=_bad_files(audit, clips, load))


def _bad_files(
    audit: DataAudit, clips: Sequence[Listed], load: Callable[[str], Clip]
) -> dict[str, tuple[Sound, ...]]:
    labels, speaker = {each.name: each.label for each in clips}, next(iter(audit.leaking_speakers), None)
    one_a_split = {each.split: each.name for each in clips if each.speaker == speaker}
    names = {
        SILENT: audit.silent,
        CONFLICT: [name for each in audit.conflicts for name in each.names],
        LEAK: [name for each in audit.leaking_copies for name in each.names] + [*one_a_split.values()],
    }
    return {
        kind: tuple(
            as_sounds([excerpt(load(name))], [labels[name]])[0]
            for name in own[:_BAD_FILES_HEARD]
            if name not in audit.skipped
        )
        for kind, own in names.items()
        if own
    }


def plan_data_audit(source: ClipSource, listed: ClipSet) -> DataPlan:
    folder, counts = Path(source.folder), Counter(each.label for each in listed.clips)
    clip = next(_readable(lambda name: replace(load_audio(folder / name), name=name), listed.clips))
    files = [(clip.name, read_bytes(folder / clip.name))]
    sampled, seconds = sum(min(count, _sampled(len(counts))) for count in counts.values()), 0.0
    for count, in_full in ((sampled, True), (counts.total() - sampled, False)):
        started = time.perf_counter()
        measure_files(files, clip.rate, in_full, no_progress)
        seconds += count * (time.perf_counter() - started)
    return DataPlan(counts.total(), len(counts), seconds + _SECONDS_A_CLASS * len(counts))


def _sampled(classes: int) -> int:
    return int(np.clip(_SAMPLE // classes, _FEWEST_SAMPLED, _MOST_SAMPLED))


def _readable(load: Callable[[str], Clip], clips: Sequence[Listed]) -> Iterator[Clip]:
    """The clips that can be read. It raises only if none can."""
    errors = []
    for each in clips:
        try:
            yield load(each.name)
        except EarmarkError as error:
            errors.append(str(error))
    if errors and len(errors) == len(clips):
        raise EarmarkError(f"No clip could be read. {errors[0]}")


def _common_rate(folder: Path, clips: Sequence[Listed]) -> int:
    return min(clip.rate for clip in islice(_readable(lambda name: load_audio(folder / name), clips), 12))


def _measure(
    folder: Path,
    clips: Sequence[Listed],
    rate: int,
    most: int,
    skipped: dict[str, str],
    context: Context,
) -> Iterator[Row]:
    """Each file with its fingerprint. The first `most` of each class are measured in full."""
    by_class: dict[str, list[Listed]] = defaultdict(list)
    for each in clips:
        by_class[each.label].append(each)
    batches: deque[list[Listed]] = deque()
    done = 0

    def units_of(some: Sequence[Listed], in_full: bool) -> Iterator[Unit[list[Measured | str]]]:
        for start in range(0, len(some), _FILES_A_SAVE):
            context.progress("Measuring the clips", done, len(clips))
            files, batch = [], []
            for each in some[start : start + _FILES_A_SAVE]:
                try:
                    files.append((each.name, read_bytes(folder / each.name)))
                    batch.append(each)
                except EarmarkError as error:
                    skipped[each.name] = str(error)
            batches.append(batch)
            contents = [(name, hashlib.sha256(data).hexdigest()) for name, data in files]
            key = digest_of([contents, rate, in_full, _METHOD])
            path = AUDITS.folder_of(context.owner) / "steps" / "data" / f"{key}.json"
            yield _MEASURES.unit(partial(measure_files, files, rate, in_full), path)

    def units() -> Iterator[Unit[list[Measured | str]]]:
        for own in by_class.values():
            yield from units_of(own[:most], in_full=True)
            yield from units_of(own[most:], in_full=False)

    for found in unless_hopeless(run_units(units(), context.pool)):
        batch = batches.popleft()
        done += len(batch)
        for each, row in zip(
            batch, [str(found.error)] * len(batch) if isinstance(found, Failed) else found, strict=True
        ):
            if isinstance(row, str):
                skipped[each.name] = row
            else:
                yield each, row


def _can_keep_speakers_apart(sample: Sequence[Row], classes: Sequence[str], notes: list[str]) -> bool:
    speakers = {
        label: {each.speaker or each.name for each, _ in sample if each.label == label} for label in classes
    }
    if not any(each.speaker for each, _ in sample):
        return False
    named = [name for each in speakers.values() for name in each]
    # Speakers who each have one label can be shuffled in too few ways unless there are several.
    fewest = FEWEST if len(named) == len(set(named)) else 2
    if few := [label for label in classes if len(speakers[label]) < fewest]:
        notes.append(
            f"The clips of {first_few(few)} have too few speakers to keep apart, so what tells a class "
            "may only tell its speakers."
        )
    return not few


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for each, _ in rows for name in each.metadata))


def _checks(sample: Sequence[Row], split: str | None, notes: list[str]) -> dict[str, list[Value]]:
    """The clips' values by factor, or for a metadata column by `column` and its name."""
    checks = {key: [each.values[key] for _, each in sample] for key in sample[0][1].values}
    labels, speakers = [each.label for each, _ in sample], [each.speaker for each, _ in sample]
    for name in _columns(sample):
        cells = [each.metadata.get(name, "") for each, _ in sample]
        if name == split or cells == speakers:
            continue
        is_alias = len(set(zip(cells, labels, strict=True))) == len(set(cells)) == len(set(labels))
        if is_alias and _ANOTHER_LABEL.fullmatch(plain_name(name)):
            notes.append(f"The column “{name}” is taken as another name for the label, and is not checked.")
            continue
        numbers = pd.to_numeric(pd.Series([cell for cell in cells if cell], dtype=str), errors="coerce")
        is_measured = np.isfinite(numbers).all() and numbers.nunique() > 12
        checks[f"{COLUMN} {name}"] = [
            (float(cell) if cell else None) if is_measured else cell for cell in cells
        ]
    return checks


def _copies(rows: Sequence[Row], split: str | None) -> Copies:
    rows = sorted(rows, key=lambda row: row[0].name)
    return Copies(
        tuple(each.name for each, _ in rows),
        len({each.digest for _, each in rows}) == 1,
        tuple(sorted({each.label for each, _ in rows})),
        tuple(sorted({each.metadata.get(split or "", "") for each, _ in rows} - {""})),
        tuple(each.digest for _, each in rows),
    )


def _leaking_speakers(rows: Sequence[Row], split: str | None) -> dict[str, tuple[str, ...]]:
    splits = defaultdict(set)
    for each, _ in rows:
        if each.speaker and split and each.metadata.get(split):
            splits[each.speaker].add(each.metadata[split])
    return {speaker: tuple(sorted(found)) for speaker, found in sorted(splits.items()) if len(found) > 1}

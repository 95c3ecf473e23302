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
from typing import Any

import numpy as np
import pandas as pd

from ...audio.clip import MIN_SAMPLES, Clip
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
from ..model.interventions import SECONDS_KEPT
from ..model.parts import Parts
from ..model.result import AUDITS, Sound, as_sounds
from .copies import groups_of_copies
from .giveaways import Telling, tellings, those_that_hold
from .measures import BACKGROUND, CHECKS, STRAY, Check, Measured, as_measured, measure_files
from .request import DataPlan
from .result import COLUMN, Copies, DataAudit, Giveaway

Row = tuple[Listed, Measured]

_SAMPLE, _FEWEST_SAMPLED, _MOST_SAMPLED = 1600, 20, 200  # clips in all, and of a class
_FILES_A_SAVE, _IN_GALLERY, _MOST_GALLERIES = 10, 4, 12
_SECONDS_A_CLASS = 0.5
_METHOD = 3  # raised when a measure changes, so that a repeat does not pick up older ones
_SPLIT_COLUMNS = ("split", "subset", "set", "partition", "fold")
_ANOTHER_LABEL = re.compile(r".*(label|class|target|categor|emotion|species).*|y")
_MEASURES = Cache[list[Measured | str]]("data-measures", list[Measured | str])


def run_data_audit(source: ClipSource, listed: ClipSet, seed: int, context: Context) -> DataAudit:
    rng, skipped, notes = np.random.default_rng(seed), dict(listed.skipped), list(listed.notes)
    folder = Path(source.folder)
    clips = sorted(listed.clips, key=lambda each: (content_of(folder / each.name), each.label, each.speaker))
    clips = [clips[row] for row in rng.permutation(len(clips))]
    rate = _common_rate(folder, clips)

    def load(name: str) -> Clip:
        return as_measured(replace(load_audio(folder / name), name=name), rate)

    rows = sorted(_measure(folder, clips, rate, skipped, context), key=lambda row: row[1].digest)
    notes += clip_notes({each.name: measured.notes for each, measured in rows})
    context.progress("Looking for copies", 0, 1)
    groups = groups_of_copies(*zip(*((each.digest, each.fingerprint) for _, each in rows), strict=True))
    # Copies would tell each other's labels, so only one of each group is checked.
    spare = {row for group in groups for row in [each for each in group if rows[each][1].values][1:]}
    sample = [row for number, row in enumerate(rows) if row[1].values and number not in spare]
    counts, measured = (Counter(each.label for each, _ in some) for some in (rows, sample))
    classes = sorted(label for label in measured if FEWEST <= measured[label] <= len(sample) - FEWEST)
    speakers_apart = _can_keep_speakers_apart(sample, classes, notes)
    split = next(
        (name for usual in _SPLIT_COLUMNS for name in _columns(rows) if plain_name(name) == usual), None
    )
    if any(each.values["length"] > LONGEST_SECONDS for _, each in sample):  # type: ignore[operator]
        notes.append(f"Only the first {LONGEST_SECONDS} s of a clip are heard.")
    checks = _checks(sample, split, notes) if classes else {}
    return DataAudit(
        source=source,
        seed=seed,
        clips=dict(sorted(counts.items())),
        measured=dict(sorted(measured.items())),
        tested=_giveaways(checks, sample, classes, speakers_apart, load, rng, context) if checks else [],
        too_few=sorted(set(counts) - set(classes)),
        speakers_apart=speakers_apart,
        copies=sorted((_copies([rows[r] for r in group], split) for group in groups), key=lambda c: c.names),
        leaking_speakers=_leaking_speakers(rows, split),
        split_column=split,
        skipped=dict(sorted(skipped.items())),
        notes=notes,
        names_speakers=any(each.speaker for each, _ in rows),
    )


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
    """Raises only if none is."""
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
    skipped: dict[str, str],
    context: Context,
) -> Iterator[Row]:
    """Every file gets a fingerprint, and the first of each class are measured in full."""
    by_class: dict[str, list[Listed]] = defaultdict(list)
    for each in clips:
        by_class[each.label].append(each)
    batches: deque[list[Listed]] = deque()
    most, done = _sampled(len(by_class)), 0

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


def _checks(sample: Sequence[Row], split: str | None, notes: list[str]) -> dict[str, tuple[Check, list[Any]]]:
    """By kind, or for a metadata column by `column` and its name."""
    checks: dict[str, tuple[Check, list[Any]]] = {
        kind: (check, [each.values[kind] for _, each in sample]) for kind, check in CHECKS.items()
    }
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
        values = [float(cell) if cell else None for cell in cells] if is_measured else cells
        checks[f"{COLUMN} {name}"] = Check(f"the column “{name}”", "{:g}"), values
    return checks


def _giveaways(
    checks: dict[str, tuple[Check, list[Any]]],
    sample: Sequence[Row],
    classes: Sequence[str],
    speakers_apart: bool,
    load: Callable[[str], Clip],
    rng: np.random.Generator,
    context: Context,
) -> list[Giveaway]:
    labels = np.array([each.label for each, _ in sample])
    groups = np.unique(
        [(speakers_apart and each.speaker) or measured.digest for each, measured in sample],
        return_inverse=True,
    )[1]
    values = {key: cells for key, (_, cells) in checks.items()}
    found = []
    for key, told in tellings(values, labels, groups, classes, rng, context.progress).items():
        check, cells = checks[key]
        amounts = {each.label: _amount(key, cells, labels == each.label) for each in told}
        # Two classes are told equally well. The one with more of it is named.
        told.sort(key=lambda each: (-round(each.auc, 6), -amounts[each.label]))
        held = list(those_that_hold(told, labels, check.least_auc))
        for each in held or told[:1]:
            detail = _detail(key, check, cells, labels == each.label)
            kind, column = (key, "") if key in CHECKS else key.split(" ", 1)
            figures = each.auc, each.shuffled, each.p, bool(held)
            found.append((Giveaway(each.label, kind, check.about, *figures, detail, column=column), each))
    found.sort(key=lambda both: (not both[0].confirmed, -both[0].auc))
    return [
        replace(each, gallery=_gallery(each.kind, told, sample, load))
        if each.confirmed and place < _MOST_GALLERIES
        else each
        for place, (each, told) in enumerate(found)
    ]


def _known(cells: Sequence[Any], is_chosen: np.ndarray) -> list[Any]:
    return [cell for cell, chosen in zip(cells, is_chosen, strict=True) if chosen and cell is not None]


def _amount(key: str, cells: Sequence[Any], is_own: np.ndarray) -> float:
    own = _known(cells, is_own)
    if not own or isinstance(own[0], str):
        return 0.0
    middle = np.ravel(np.median(own, axis=0))
    return float(middle.max() if key == STRAY else middle[0])


def _detail(key: str, check: Check, cells: Sequence[Any], is_own: np.ndarray) -> str:
    if key == STRAY:
        return "A stray sound does that, and so can a filter or the class's own sound, so listen."
    if not (_known(cells, is_own) and _known(cells, ~is_own)):
        return ""
    own, others = _known(cells, is_own), _known(cells, ~is_own)
    if isinstance(own[0], str):
        value = max(
            dict.fromkeys(own), key=lambda each: own.count(each) / len(own) - others.count(each) / len(others)
        )
        shares = [f"{each.count(value) / len(each):.0%}" for each in (own, others)]
        cell = f"“{value}”" if value else "empty"
        return f"It is {cell} for {shares[0]} of the class's clips, and for {shares[1]} of the others."
    ours, theirs = _amount(key, cells, is_own), _amount(key, cells, ~is_own)
    if key == BACKGROUND:
        return f"The class's pauses are {-ours:.0f} dB under its sound, and the others' {-theirs:.0f} dB."
    return (
        f"The class's median is {check.wording.format(ours)}, and the others' {check.wording.format(theirs)}."
    )


def _gallery(
    kind: str, told: Telling, sample: Sequence[Row], load: Callable[[str], Clip]
) -> tuple[Sound, ...]:
    """The class's clips that the check is surest of."""
    if kind in (COLUMN, "rate", "codec"):
        return ()
    own = [
        sample[row] for row in np.argsort(-told.scores, kind="stable") if sample[row][0].label == told.label
    ]
    sounds = []
    for each, measured in [row for row in own if row[1].values[kind] is not None][:_IN_GALLERY]:
        samples = (clip := load(each.name)).between(0, SECONDS_KEPT)
        if kind == BACKGROUND:
            samples = Parts(clip).background(min(len(samples), 3 * clip.rate))
        elif kind == STRAY:
            at = measured.stray_at[_most_telling(sample, told.label)]
            samples = clip.between(at - 0.3, at + 0.3)
        sounds += as_sounds([replace(clip, samples=np.pad(samples, (0, max(0, MIN_SAMPLES - len(samples)))))])
    return tuple(sounds)


def _most_telling(sample: Sequence[Row], label: str) -> int:
    """Which of the stray values is highest in the class, beside the others."""
    cells, is_own = (
        [each.values[STRAY] for _, each in sample],
        np.array([each.label == label for each, _ in sample]),
    )
    own, others = (np.median(_known(cells, side) or 0, axis=0) for side in (is_own, ~is_own))
    return int(np.argmax(own - others))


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

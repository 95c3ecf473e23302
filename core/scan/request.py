"""The request to scan recordings: they are decoded and scored as one stream of units."""

import math
import os.path
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..ask.asker import Asker, answers_folder
from ..ask.streaming import Stream, hear_streams
from ..ask.windows import Timeline
from ..audio.clip import Clip
from ..audio.codec import AudioStream, stated_seconds
from ..audio.labels import LabelSet, read_label_set
from ..corpora.local import audio_files
from ..corpora.sounds import content_of
from ..errors import EarmarkError
from ..explain.request import Model, loaded
from ..models.classifier import Classifier
from ..models.spec import ModelSpec
from ..models.target import (
    Target,
    TargetChoice,
    find_class,
    is_background,
    kind_of,
    usual_threshold,
    values,
)
from ..requests import Context
from ..storage.documents import ResultKind
from ..storage.files import digest_of
from ..storage.text import storable
from .result import FEW_CLASSES, SCANS, WINDOW, Recording, Scan
from .truth import labelled_classes, labels_for, with_truth

_FLOOR_OF_FEW, _FLOOR_OF_MANY = 0.01, 0.1
_TRIAL_SECONDS = 90  # long enough to be heard in windows


@dataclass(frozen=True)
class ScanRequest:
    """Scan files and folders for the `targets`: by default those that the `truth` names, or else every class.

    `negatives` are scanned too, and hold none of the classes. `explained` is how many of the strongest alarms
    to explain and group, which by default follows the length of the audio.
    """

    sources: tuple[Path, ...]
    model: Model
    targets: tuple[str, ...] = ()
    truth: tuple[Path, ...] = ()
    negatives: tuple[Path, ...] = ()
    threshold: float | None = None
    alarms_per_hour: float | None = None
    channel: int | None = None
    truth_labels: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)
    explained: int | None = None

    job: ClassVar[str] = "scan"
    result_kind: ClassVar[ResultKind[Scan]] = SCANS

    def __post_init__(self) -> None:
        TargetChoice(threshold=self.threshold)
        if not (self.sources or self.negatives):
            raise EarmarkError("Name a recording or a folder of them to scan.")
        if self.alarms_per_hour is not None and not 0 < self.alarms_per_hour < math.inf:
            raise EarmarkError(f"The rate of alarms must be above 0, not {self.alarms_per_hour:g}.")
        if (self.explained or 0) < 0:
            raise EarmarkError(f"The number of alarms to explain is 0 or more, not {self.explained}.")

    def run(self, context: Context) -> Scan:
        negatives = dict.fromkeys(_files_in(self.negatives))
        paths = list(dict.fromkeys([*_files_in(self.sources), *negatives]))
        found = self._labels([path for path in paths if path not in negatives])
        context.progress("Loading the model", 0, 1)
        model = loaded(self.model)
        names = _class_names(model.spec)
        indices = [find_class(names, each) for each in self.targets] or list(labelled_classes(found, names))
        indices = indices or [at for at, name in enumerate(names) if not is_background(name)] or [0]
        classes = {names[index]: index for index in sorted(indices)}
        labels, notes = labels_for(found, classes, names, self.truth_labels)
        threshold = self.threshold or usual_threshold(model.spec)
        floor = min(threshold, _FLOOR_OF_FEW if len(classes) <= FEW_CLASSES else _FLOOR_OF_MANY)
        asker = Asker(model, answers_folder(context.owner))
        scanner = _Scanner(asker, model, list(classes.values()), floor, self.channel, context)
        recordings, more = with_truth(scanner.recordings(paths), found, labels, negatives, classes)
        notes = [*model.spec.warnings, *scanner.notes, *found.notes, *notes, *more]
        scan = Scan(model.spec, classes, tuple(recordings), threshold, floor, scanner.overlaps)
        scan = replace(
            scan, alarms_per_hour=self.alarms_per_hour, notes=tuple(notes), skipped=scanner.skipped
        )
        if self.explained != 0:
            from .causes import grouped

            scan = grouped(scan, asker, self.explained, context)
        if model.spec.fingerprint:
            SCANS.store(scan, context.owner)
        return scan.with_marks(context.owner)

    def _labels(self, paths: Sequence[Path]) -> LabelSet:
        found = read_label_set(paths, self.truth, self.columns)
        if found.ambiguous:
            raise EarmarkError(
                f"Several recordings are named {min(found.ambiguous).stem}, and the labels do not say which "
                "they mean. Put the folder before each name in the labels."
            )
        if self.truth and not found.regions:
            raise EarmarkError(" ".join(["The labels are about none of these recordings.", *found.notes]))
        return found


@dataclass(frozen=True)
class Estimate:
    """The model's classes, and about how long it will take to score so much audio."""

    classes: tuple[str, ...]
    audio_seconds: float
    seconds: float


@dataclass(frozen=True)
class EstimateScan:
    about: ScanRequest

    @property
    def model(self) -> Model:
        return self.about.model

    def run(self, context: Context) -> Estimate:
        model = loaded(self.model)
        classes, rate = _class_names(model.spec), model.sample_rate
        total = sum(map(stated_seconds, set(_files_in([*self.about.sources, *self.about.negatives]))))
        trial = Clip(np.random.default_rng(0).uniform(-0.1, 0.1, _TRIAL_SECONDS * rate), rate)
        return Estimate(classes, total, Asker(model).cost(trial, total / _TRIAL_SECONDS).seconds)


@dataclass(frozen=True)
class _Part:
    """What is kept of a part of a timeline: where it ends, and the windows in which a class was heard."""

    end: float
    overlaps: bool
    windows: bytes


@dataclass
class _Scanner:
    """One pass through some files. A file that fails is `skipped`, and spoils no other."""

    asker: Asker
    model: Classifier
    indices: list[int]
    floor: float
    channel: int | None
    context: Context
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    overlaps: bool = False
    _minutes: float = 0.0

    def recordings(self, paths: Sequence[Path]) -> list[Recording]:
        home = Path(os.path.commonpath([path.parent for path in paths]))
        names = {path: path.relative_to(home).as_posix() for path in paths}
        total = math.ceil(sum(map(stated_seconds, paths)) / 60)
        digests, streams = dict[str, Path](), dict[Path, Stream[_Part]]()

        def opened() -> Iterator[Stream[_Part]]:
            for path in paths:
                try:
                    audio = AudioStream(path, name=names[path], channel=self.channel)
                    digest = digest_of([content_of(path), self.channel])
                    if (twin := digests.setdefault(digest, path)) != path:
                        raise EarmarkError(f"It is a copy of {names[twin]}.")
                except EarmarkError as error:
                    self.skipped[names[path]] = str(error)
                    continue
                streams[path] = Stream(
                    self._counted(audio, total), ["scan", digest, self.indices, self.floor]
                )
                yield streams[path]

        keep, recordings = partial(_heard, self.model.spec, self.indices, self.floor), []
        hear_streams(self.asker, opened(), keep, _Part, self.context.pool)
        for digest, path in digests.items():
            if streams[path].error or not (parts := streams[path].parts):
                self.skipped[names[path]] = str(streams[path].error or "It holds too little sound to score.")
                continue
            self.overlaps |= parts[0].overlaps
            scores, size = zlib.compress(b"".join(each.windows for each in parts)), path.stat().st_size
            recordings.append(
                Recording(names[path], str(path), digest, parts[-1].end, scores, self.channel, size)
            )
        if not recordings:
            raise EarmarkError(next(iter(self.skipped.values())))
        return recordings

    def _counted(self, stream: AudioStream, total: int) -> Iterator[np.ndarray]:
        for block in stream.blocks(self.model.sample_rate):
            self.context.progress("Minutes scanned", int(self._minutes), max(total, int(self._minutes) + 1))
            self._minutes += len(block) / self.model.sample_rate / 60
            yield block
        self.notes += stream.notes


def _heard(model: ModelSpec, indices: list[int], floor: float, timeline: Timeline) -> _Part:
    """A timeline's windows in which any of the classes reaches the floor."""
    is_kept, kind = (
        values(model, timeline.logits)[:, indices] >= 0.999 * floor,
        kind_of(model, timeline.logits.shape[1]),
    )
    windows = np.empty(is_kept.sum(), WINDOW)
    columns, rows = np.nonzero(is_kept.T)
    windows["start"], windows["end"] = timeline.starts[rows], timeline.ends[rows]
    windows["index"] = np.array(indices)[columns]
    for column in np.unique(columns).tolist():
        target = Target(kind, indices[column], "")
        windows["score"][columns == column] = target.score(timeline.logits[is_kept[:, column]])
    return _Part(float(timeline.ends[-1]), timeline.overlaps, windows.tobytes())


def _class_names(model: ModelSpec) -> tuple[str, ...]:
    if model.activation == "none":
        raise EarmarkError(
            "This model gives plain numbers, so it raises no alarms. If they are logits, set its activation."
        )
    if not (model.labels or model.columns):
        raise EarmarkError("This model does not say how many classes it has. Name them (--labels).")
    return model.class_names(model.columns or 0)


def _files_in(sources: Sequence[Path]) -> Iterator[Path]:
    for source in sources:
        if not source.exists():
            raise EarmarkError(f"There is no file or folder {source}.")
        if not (files := audio_files(source) if source.is_dir() else [storable(source)]):
            raise EarmarkError(f"{source} holds no audio files.")
        yield from (Path(os.path.abspath(each)) for each in files)  # noqa: PTH100 (a link keeps its own name)

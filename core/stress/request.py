"""Asking for a classifier's stress test, and for what it would cost."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..ask.answer import UNTOUCHED, Answer
from ..ask.asker import Asker, answers_folder
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..audit.model.classes import match_classes
from ..corpora.clip_reader import read_clips
from ..corpora.clip_set import NONE, ClipSource
from ..corpora.sounds import content_of, rows_with_sounds
from ..errors import EarmarkError
from ..explain.request import Model, loaded
from ..models.classifier import Classifier
from ..models.target import TargetChoice, kind_of
from ..requests import Context
from ..storage.documents import ResultKind
from ..tables.sheet import first_few
from ..units import unless_hopeless
from .conditions import EditChoice, stored_path
from .result import STRESSES, Stress, Tried, store_with_marks
from .run import ASKED_TWICE, read_scores, run

MOST_CLIPS, LONGEST_MINUTES = 20_000, 30


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path
    label: str = ""


@dataclass(frozen=True)
class Listing:
    title: str
    entries: list[Entry]
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StressRequest:
    """Try a classifier on the clips of a `source`, under changes that should not matter.

    With a `target`, the answer is whether the model gives that class. `mapping` gives some of the folder's
    classes one of the model's. `most_clips` takes a sample, evenly from the classes. To repeat a sample,
    `sampled` has its clips' names by their digests.
    """

    source: ClipSource
    model: Model
    edits: EditChoice = field(default_factory=EditChoice)
    target: str | None = None
    threshold: float | None = None
    mapping: dict[str, str] = field(default_factory=dict)
    most_clips: int | None = None
    seed: int = 0
    sampled: dict[str, str] = field(default_factory=dict)

    job: ClassVar[str] = "stress"
    result_kind: ClassVar[ResultKind[Stress]] = STRESSES

    def __post_init__(self) -> None:
        TargetChoice(threshold=self.threshold)
        if self.most_clips is not None and self.most_clips < 1:
            raise EarmarkError(f"A sample needs at least one clip, not {self.most_clips}.")

    def like(self, baseline: Stress) -> "StressRequest":
        """Takes from the baseline its seed and what this request leaves open, but not how a model is read."""
        return replace(
            self,
            edits=self.edits.or_those_of(baseline.conditions, baseline.noise),
            target=self.target or baseline.target,
            mapping=self.mapping or baseline.mapping,
            most_clips=self.most_clips or baseline.most_clips,
            seed=baseline.seed,
            sampled={each.digest: each.name for each in baseline.clips} if baseline.most_clips else {},
        )

    def listing(self) -> Listing:
        found = read_clips(self.source)
        # Files from many places, such as uploads, go by their own names if those tell them apart.
        own = {each.name: Path(each.name).name for each in found.clips}
        shown = own if self.source.clips and len(set(own.values())) == len(own) else {}
        every = [Entry(shown.get(c.name, c.name), found.folder / c.name, c.label) for c in found.clips]
        listing = Listing(
            "your files" if self.source.clips else found.folder.name, every, found.skipped, found.notes
        )
        names = [each.name for each in every]
        rows = rows_with_sounds(names, lambda row: load_audio(every[row].path).digest, self.sampled)
        entries = [every[row] for row in rows] or _sample(every, self.most_clips, self.seed)
        if len(entries) > MOST_CLIPS:
            raise EarmarkError(
                f"There are more than the limit of {MOST_CLIPS:,} clips. Take a sample (--clips)."
            )
        note = f"This is a random sample of {len(entries):,} of the {len(listing.entries):,} clips."
        return replace(listing, entries=entries, notes=[note] * (entries != listing.entries) + listing.notes)

    def run(self, context: Context) -> Stress:
        # Whatever can be refused is refused before the model loads.
        context.progress("Reading the folder", 0, 1)
        listing, sweep = self.listing(), self.edits.resolve()
        context.progress("Loading the model", 0, 1)
        model, choice, classes, notes = self.reading(listing)
        skipped, columns = dict(listing.skipped), range(len(sweep.conditions))
        asked = (
            (replace(tried, truth=_truth(classes.get(tried.label), choice)), clip, columns)
            for tried, clip in _readable(listing, model.sample_rate, skipped)
        )
        asker, read = Asker(model, answers_folder(context.owner)), partial(read_scores, model.spec, choice)
        found = run(asker, model.spec, read, asked, len(listing.entries), sweep, self.seed, context)
        stress = replace(
            found,
            source=listing.title,
            target=None if choice.label is None else str(choice.label),
            threshold=self.threshold,
            mapping=self.mapping,
            most_clips=self.most_clips,
            noise=self.edits.noise,
            skipped=skipped | found.skipped,
            notes=[*listing.notes, *notes, *found.notes],
        )
        return store_with_marks(STRESSES, stress, context.owner)

    def reading(self, listing: Listing) -> tuple[Classifier, TargetChoice, dict[str, str], list[str]]:
        """The model with its classes named, the target, the model's class for each label, and notes."""
        model = loaded(self.model)
        spec, clips = model.spec, (clip for _, clip in _readable(listing, model.sample_rate, {}))
        if not (outputs := len(spec.labels or ()) or spec.columns):
            answers = Asker(model).sweep((clip, [UNTOUCHED]) for clip in clips)
            found = unless_hopeless(each for (each,) in answers)
            outputs = next(each.rows.shape[1] for each in found if isinstance(each, Answer))
        # Unnamed classes get numbers. Otherwise they would take the names of subfolders, such as speakers'.
        spec = replace(spec, labels=spec.class_names(outputs))
        labels, classes, notes = sorted({each.label for each in listing.entries} - {""}), {}, []
        if kind_of(spec, outputs) == "number":
            raise EarmarkError("This model's outputs are plain numbers, so it has no answer that could flip.")
        if labels:
            matching = match_classes(spec, outputs, labels, self.mapping, as_detector=True)
            if matching.audited:
                spec, classes, notes = matching.model, matching.classes, list(matching.on_classes)
            if unknown := matching.unmatched if matching.audited else labels:
                notes.append(
                    f"No class of the model's matches {first_few(unknown)}, so those clips' flips are "
                    "counted, but not whether they are right. To match them, use --map."
                )
        elif self.mapping:
            raise EarmarkError("The clips have no classes to match. Put each class's clips in a subfolder.")
        choice = TargetChoice(self.target, threshold=self.threshold)
        label = choice.resolve(spec, np.zeros(outputs)).label
        return replace(model, spec=spec), replace(choice, label=self.target and label), classes, notes

    def plan(self) -> "StressPlan":
        listing, conditions = self.listing(), len(self.edits.resolve().conditions)
        (model, _, classes, _), count = self.reading(listing), len(listing.entries)
        clip = next(_readable(listing, model.sample_rate, {}))[1]
        cost = Asker(model).cost(clip, count * (conditions + 1) + min(count, ASKED_TWICE))
        kind = kind_of(model.spec, len(names := model.labels or ()))
        unmatched = sorted({each.label for each in listing.entries if not classes.get(each.label)} - {""})
        return StressPlan(
            count, conditions, cost.passes, cost.seconds, names, kind == "detector", tuple(unmatched)
        )


@dataclass(frozen=True)
class StressPlan:
    """The cost of a stress test: the model's `passes` over a clip, and the `seconds` that they will take.

    `unmatched` are the folder's labels that match none of the model's `classes`.
    """

    clips: int
    conditions: int
    passes: int
    seconds: float
    classes: tuple[str, ...] = ()
    takes_threshold: bool = False
    unmatched: tuple[str, ...] = ()


@dataclass(frozen=True)
class PlanStress:
    """What a stress test would cost. It tries one clip, to time the model and the edits."""

    about: StressRequest

    def run(self, context: Context) -> StressPlan:
        return self.about.plan()


def _readable(listing: Listing, rate: int, skipped: dict[str, str]) -> Iterator[tuple[Tried, Clip]]:
    """Each clip at the model's rate. Those that cannot be tried are added to `skipped`."""
    for entry in listing.entries:
        try:
            if (whole := load_audio(entry.path)).seconds > 60 * LONGEST_MINUTES:
                raise EarmarkError(f"It is longer than the limit of {LONGEST_MINUTES} minutes. Split it.")
            clip = whole.at_rate(rate)
        except EarmarkError as error:
            skipped[entry.name] = str(error)
            continue
        yield Tried(entry.name, stored_path(entry.path), whole.digest, entry.label, ""), clip
    if all(entry.name in skipped for entry in listing.entries):
        raise EarmarkError(f"No clip could be read. {skipped[listing.entries[0].name]}")


def _truth(match: str | None, choice: TargetChoice) -> str:
    """The right answer for a clip whose label has this match among the model's classes, if it is known."""
    if match and choice.label is not None:
        return match if match == choice.label else f"not {choice.label}"
    return match if match and match != NONE else ""


def _sample(entries: list[Entry], most: int | None, seed: int) -> list[Entry]:
    if most is None or len(entries) <= most:
        return entries
    by_label: dict[str, list[int]] = {}
    by_sound = sorted(
        range(len(entries)), key=lambda row: (content_of(entries[row].path), entries[row].label)
    )
    for row in np.random.default_rng(seed).permutation(by_sound).tolist():
        by_label.setdefault(entries[row].label, []).append(row)
    in_turn = [row for row in chain(*zip_longest(*by_label.values())) if row is not None]
    return [entries[row] for row in sorted(in_turn[:most])]

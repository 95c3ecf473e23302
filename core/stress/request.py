"""Asking for a classifier's stress test, and for what it would cost."""

from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..audio.codec import load_audio
from ..corpora.clip_reader import read_clips
from ..corpora.clip_set import ClipSource
from ..corpora.sounds import content_of, rows_with_sounds
from ..errors import EarmarkError
from ..explain.request import Model, loaded
from ..models.target import TargetChoice
from ..requests import Context
from ..storage.documents import ResultKind
from .conditions import EditChoice
from .result import STRESSES, Stress, store_with_marks

MOST_CLIPS = 20_000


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
        from .run import run_stress

        stress = run_stress(self, loaded(self.model), listing, sweep, context)
        return store_with_marks(STRESSES, stress, context.owner)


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
        from .run import plan_stress

        about = self.about
        return plan_stress(about, loaded(about.model), about.listing(), about.edits.resolve())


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

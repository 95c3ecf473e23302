"""The Explanation: a frozen result, with everything needed to repeat it, and where it is stored."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..audio.regions import Region
from ..edits.segments import Segments
from ..errors import EarmarkError
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..models.target import Target, TargetChoice, sigmoid
from ..storage.documents import ResultKind, from_plain, to_plain
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from .events import NOTABLE_PROBABILITY, Event, Masking, Trust
from .frequency.map import FrequencyMap
from .settings import FILLS, Settings
from .truth import roc_auc, segment_labels

DEFAULT_SHARE = 0.2
RECORDED = ASSETS / "explanations"


@dataclass(frozen=True)
class Detection:
    """A run of windows in which the model gives an answer, in seconds.

    `value` is the probability in the `best` of those `windows`.
    """

    start: float
    end: float
    value: float
    windows: int
    best: Region


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explained:
    """What the explanations of a class and of a word share, which is all that the player and exports read.

    `Explanation` describes the attributes. `logits` are the outputs that the target reads.
    """

    clip_name: str
    clip_digest: str
    model: ModelSpec
    segments: Segments
    logits: np.ndarray
    importance: np.ndarray
    signed: np.ndarray
    queries: int
    half_precision: bool
    warnings: tuple[str, ...]
    events: tuple[Event, ...] = ()
    masking: Masking | None = None
    context: tuple[Region, ...] = ()
    stretch: Region | None = None
    clip_path: str | None = None
    frequency: FrequencyMap | None = None
    # Derived, and stored for other programs that read the file.
    target: str = field(init=False, default="")
    probability: float = field(init=False, default=0.0)
    segment_seconds: float = field(init=False, default=0.0)

    def __post_init__(self) -> None:
        if not len(self.importance) == len(self.signed) == len(self.segments):
            raise ValueError("the curve does not have a value for each segment")
        object.__setattr__(self, "target", self.explained.label)
        object.__setattr__(self, "probability", self.explained.value(self.logits))
        object.__setattr__(self, "segment_seconds", self.segments.seconds)

    def __repr__(self) -> str:
        events = ", ".join(f"{each.start:g}–{each.end:g} s {each.role}" for each in self.events[:3])
        more = f" and {len(self.events) - 3} more" if self.events[3:] else ""
        none = "no events" if self.masking else "events not tested"
        answer = f"{self.explained.quoted} ({self.explained.format(self.probability)})"
        return f"<{type(self).__name__} of {answer} in {self.clip_name}: {events or none}{more}>"

    @property
    def explained(self) -> Target:
        """The target in full: its kind, its threshold or rival, and how it is scored."""
        raise NotImplementedError

    @property
    def recipe(self) -> str:
        """The model, the method, and whatever else was not left at its default."""
        raise NotImplementedError

    @property
    def masking_segments(self) -> Segments:
        """The grid of its masks and events."""
        return self.segments

    @property
    def supporting(self) -> list[Event]:
        """The events that do not count against the target, in order of time."""
        return sorted((each for each in self.events if each.role != "against"), key=lambda each: each.start)

    @property
    def opposing(self) -> list[Event]:
        """The events that count against the target, strongest first."""
        return [each for each in self.events if each.role == "against"]

    def auc(self, truth: Sequence[Region]) -> float | None:
        """ROC AUC against annotated regions. None unless some segments are inside them and some outside."""
        return roc_auc(segment_labels(truth, self.segments), self.importance)

    def most_important(self, share: float = DEFAULT_SHARE) -> np.ndarray:
        """True for the top `share` of segments, less any whose importance is not above 0."""
        top = np.argsort(-self.importance, kind="stable")[: math.ceil(round(share * len(self.segments), 9))]
        return np.isin(np.arange(len(self.segments)), top) & (self.importance > 0)

    def regions(self, share: float = DEFAULT_SHARE) -> list[Region]:
        """The top `share` of the segments as stretches of time, whether or not the model confirms them."""
        return [
            Region(run.start, run.end, self.target)
            for run in self.segments.regions(self.most_important(share))
        ]

    def to_dict(self) -> dict[str, Any]:
        """The whole result as plain data."""
        return to_plain(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`."""
        return from_plain(dict(data), cls)

    def to_json(self, truth: Sequence[Region] = ()) -> bytes:
        """The stored form, with the `truth` and the AUC against it."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Explained):
    """Which moments of a clip decide a model's answer.

    Attributes
    ----------
    target : str
        The name of the class or number that is explained.
    probability : float
        The model's answer for the untouched clip. For a plain number, it is that number.
    events : tuple of Event
        The stretches whose effect the model itself confirmed, strongest first.
    context : tuple of Region
        What else must be heard for the answer to hold. It is empty if the events are enough alone.
    masking : Masking or None
        How the events were masked. None if the curve has not been searched for events.
    importance, signed : ndarray of shape (segments,)
        The curve, with a value for each segment heard. In `signed`, evidence against is below 0.
    detections : tuple of Detection
        Every stretch in which the model gives this answer, if it hears the clip in windows.
    logits : ndarray of shape (classes,)
        The model's outputs for the untouched clip.
    queries : int
        How many waveforms were scored for the curve. `auto` counts its tests of the events too.
    passes : float or None
        For `auto`, the audio that went through the network, over what the untouched clip needs.
    fidelity : float or None
        For the paper's methods, the surrogate's R² on queries that were held out from it.
    trust : Trust or None
        For `auto`, how steady the model is, and the events beside a mask placed elsewhere.
    window : Region or None
        In a long recording, the window where the target scores highest.
    stretch : Region or None
        If only a part of a recording was explained, which part. Other times count from its start.
    frequency : FrequencyMap or None
        If the events have bands, the map of time and frequency, and the mask of each event's sound.
    warnings : tuple of str
        Reasons to doubt the result.
    """

    settings: Settings
    target_index: int
    fidelity: float | None
    trust: Trust | None = None
    masks: tuple[str, ...] = ()
    window: Region | None = None
    detections: tuple[Detection, ...] = ()
    rival_index: int | None = None
    threshold: float | None = None
    passes: float | None = None
    tick_length: int | None = None

    @property
    def choice(self) -> TargetChoice:
        return TargetChoice(self.target_index, self.rival_index, self.threshold)

    @property
    def explained(self) -> Target:
        return self.choice.resolve(self.model, self.logits)

    @property
    def masking_segments(self) -> Segments:
        """The grid of `auto` is finer than the curve's."""
        return Segments(self.segments.samples, self.tick_length or self.segments.length, self.segments.rate)

    @property
    def key(self) -> str:
        reading = [getattr(self.model, each.name) for each in fields(self.model) if each.compare]
        return f"{self.clip_digest}/{digest_of(to_plain([reading, self.settings, self.choice]))}"

    @property
    def curve_key(self) -> str:
        """Unlike `key`, it tells a run from its repeat on another machine, whose curve may differ."""
        return digest_of([self.key, self.importance.tolist()])

    @property
    def title(self) -> str:
        return f"{self.explained.quoted} in {self.clip_name} · {self.recipe}"

    @property
    def recipe(self) -> str:
        made, usual = self.settings, Settings(self.settings.method)
        parts = [
            (True, short_name(self.model.source)),
            (True, made.explainer.title),
            (made.fill in FILLS, FILLS.get(made.fill, "")),
            (self.threshold is not None, f"threshold {100 * (self.threshold or 0):g}%"),
            (
                made.queries != usual.queries,
                f"{'at most ' * made.explainer.adaptive}{made.queries:,} queries",
            ),
            (made.segment_seconds != usual.segment_seconds, f"{made.segment_seconds * 1000:g} ms"),
            (made.p != usual.p, f"p {'/'.join(map(str, made.p))}"),
            (made.d != usual.d, f"d {'/'.join(map(str, made.d))}"),
            (made.noise_std is not None, f"noise level {made.noise_std or 0:.3g}"),
            (made.frequency, "with frequency"),
            (not made.crops, "no crops"),
            (made.seed != usual.seed, f"seed {made.seed}"),
        ]
        return " · ".join(text for applies, text in parts if applies)

    def to_json(self, truth: Sequence[Region] = ()) -> bytes:
        return EXPLANATIONS.encode(self, auc=self.auc(truth), truth=list(truth))


def _upgraded(body: dict[str, Any], version: int) -> dict[str, Any]:
    """Before there were events, `auto` stored its moments under `trust`, with log-odds for probabilities."""
    moments = (body.get("trust") or {}).get("moments", ())
    events = [each | {key: float(sigmoid(each[key])) for key in ("without", "alone")} for each in moments]
    return body if "events" in body else body | {"events": events}


EXPLANATIONS = ResultKind(
    "explanation", 2, Explanation, "Explanation", "explanations", "**/*.json", upgrade=_upgraded
)


def holds_without(result: Explanation) -> bool:
    """Whether the answer stands, or hardly moves, when every supporting event is masked."""
    if result.masking and result.masking.removes is not None:
        return not result.masking.removes
    without = result.masking.without if result.masking else None
    if without is None or any("necessary" in each.role for each in result.events):
        return False
    return result.probability - without <= (0 if result.explained.kind == "number" else NOTABLE_PROBABILITY)


def recorded_copies_folder(owner: str) -> Path:
    """Explanations from recorded benchmarks, for the owner's copies of their clips."""
    return EXPLANATIONS.folder_of(owner) / "recorded"


def explanations_in(folder: Path, clip_digest: str) -> list[Explanation]:
    """A clip's, newest first. A damaged file does not hide the others."""
    dated = []
    for path in (folder / clip_digest).glob("*.json"):
        with suppress(EarmarkError, FileNotFoundError):
            dated.append((path.stat().st_mtime_ns, EXPLANATIONS.load(path)))
    return [result for _, result in sorted(dated, key=lambda each: -each[0])]


def known_explanations(owner: str, clip_digest: str) -> tuple[list[Explanation], list[Explanation]]:
    """A clip's explanations by any model: the owner's own, and those that were recorded earlier."""
    recorded = [
        *explanations_in(recorded_copies_folder(owner), clip_digest),
        *explanations_in(RECORDED, clip_digest),
    ]
    return explanations_in(EXPLANATIONS.folder_of(owner), clip_digest), recorded


def closest(
    results: Sequence[Explanation], target: Target, settings: Settings, preferred: str = ""
) -> Explanation | None:
    """Of those with this target, method and fill: the `preferred` curve, or the one with these settings."""
    alike = (
        each
        for each in results
        if (each.explained, each.settings.method) == (target, settings.method)
        and (each.settings.fill == settings.fill or settings.explainer.adaptive)
    )

    def fit(each: Explanation) -> tuple[bool, ...]:
        made = each.settings
        return made.frequency == settings.frequency, each.curve_key == preferred, made == settings

    return max(alike, key=fit, default=None)

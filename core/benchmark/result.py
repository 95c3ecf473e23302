"""A benchmark run's results, clip by clip, and the way back from a result to its audio."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..audio.loudness import levels
from ..audio.regions import Region
from ..corpora.local import Corpora
from ..errors import EarmarkError
from ..explain.explanation import Explanation
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..storage.documents import ResultKind
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from ..tables.sheet import count_of, first_few
from .mixing import Part, is_at_hand, render
from .plan import OWN, Plan
from .tasks import TASKS

RECORDED = ASSETS / "benchmark"
BASELINES = {"loudness": "Loudness", "random": "Random"}
MASKED_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
TRIMS = (0.25, 0.5, 1.0, 2.0)
_QUERY_COUNTS = (30, 100, 300, 1000, 3000, 10_000, 30_000)
_LEVEL_TOLERANCE = 0.25  # of the loudest segment: a corpus's copies may be encoded differently
_TITLED_OTHERWISE = ("model", "clips", "queries", "data")


@dataclass(frozen=True)
class Scores:
    """One curve's figures. A baseline's curve asks the model nothing, so its fill is only for testing it.

    `faithfulness` follows MASKED_SHARES, `trimmed` TRIMS, `grid` each p's d's, `by_queries` `query_counts`.
    `iou` and `f1` are of the events that the model bore out. Runs of the first release have neither.
    """

    method: str
    fill: str
    auc: float
    faithfulness: Sequence[float]
    trimmed: Sequence[float | None]
    grid: Sequence[float] = ()
    by_queries: Sequence[float] = ()
    iou: float | None = None
    f1: float | None = None


@dataclass(frozen=True)
class Skipped:
    """A clip that was not scored. `reason` is one of a few fixed phrases, so that it can be counted."""

    name: str
    reason: str
    detail: str = ""


@dataclass(frozen=True, eq=False)
class ScoredClip:
    """One clip's results.

    `loudness` has each segment's level, which is drawn if the audio is absent, and which identifies a copy of
    it.
    """

    name: str
    parts: Sequence[Part]
    truth: Sequence[Region]
    loudness: Sequence[float]
    scores: Sequence[Scores]
    explanations: Sequence[Explanation]

    def missing_corpora(self, corpora: Corpora) -> list[str]:
        """The corpora that this clip needs and that are not here. A missing file of the user's gives ""."""
        return list(dict.fromkeys(part.corpus for part in self.parts if not is_at_hand(part, corpora)))

    def replay(self, corpora: Corpora) -> tuple[Clip, list[Explanation]]:
        """The clip, rebuilt from this machine's audio, and its explanations as belonging to that copy."""
        is_own_file = not self.parts[0].corpus  # which is no copy, and so must be the very same
        name = self.name if is_own_file else f"{self.name}.wav"  # or a dot in it would pass for a suffix
        clip, segments = render(self.parts, corpora, name), self.explanations[0].segments
        heard = clip.at_rate(segments.rate).samples[: segments.samples]
        tolerance = _LEVEL_TOLERANCE * max(self.loudness)
        if (
            (is_own_file and clip.digest != self.explanations[0].clip_digest)
            or len(heard) < segments.samples
            or not np.allclose(levels(heard, segments.length), self.loudness, atol=tolerance)
        ):
            raise EarmarkError(
                f"The audio of {self.name} here is not what was measured. Run the benchmark again."
            )
        return clip, [replace(each, clip_digest=clip.digest) for each in self.explanations]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A benchmark's results. It has fewer `clips` than `planned` while it runs, or if it was stopped.

    `accuracy` is the model's on its `accuracy_clips` test clips, if Earmark trained it.
    """

    plan: Plan
    about: str
    planned: int
    clips: Sequence[ScoredClip]
    skipped: Sequence[Skipped]
    notes: Sequence[str]
    accuracy: float | None = None
    accuracy_clips: int = 0
    command: str = field(init=False, default="")  # stored for whoever reads the file

    def __post_init__(self) -> None:
        if not self.clips or self.plan.task not in TASKS:
            raise ValueError("it has no clips, or is of an unknown task")
        object.__setattr__(self, "command", self.plan.command)

    def __repr__(self) -> str:
        return f"<Run of {self.title}>"

    @property
    def model(self) -> ModelSpec:
        return self.clips[0].explanations[0].model

    def missing_corpora(self, corpora: Corpora) -> list[str]:
        return list(dict.fromkeys(each for clip in self.clips for each in clip.missing_corpora(corpora)))

    @property
    def key(self) -> str:
        """The stored run's name. A repeat replaces a run, unless the model has changed since."""
        return digest_of([self.command, self.model.fingerprint])

    @property
    def title(self) -> str:
        """A title that ends in part of the key, since two runs may differ only in what their files hold."""
        plan, count = self.plan, count_of(self.planned, "clip")
        what = _short(plan.audio) if plan.task == OWN else TASKS[plan.task].title
        queries = [f"{plan.queries:,} queries"] if plan.paper_methods or "queries" in plan.changes else []
        changes = [
            "no refits" if name == "refits" else f"{name.replace('_', ' ')} {_short(value)}"
            for name, value in plan.changes.items()
            if name not in _TITLED_OTHERWISE
        ]
        return " · ".join([what, short_name(self.model.source), count, *queries, *changes, self.key[:4]])


BENCHMARKS = ResultKind("benchmark", 1, Run, "Benchmark", "benchmarks")


def query_counts(queries: int) -> list[int]:
    return [*(count for count in _QUERY_COUNTS if count < queries), queries]


def why_skipped(skipped: Sequence[Skipped]) -> list[str]:
    """A sentence for each reason, with its count and an example."""
    examples = {each.reason: each for each in reversed(skipped)}
    return [
        f"Skipped {count:,}: {reason} ({'such as ' * (count > 1)}{examples[reason].name}). "
        f"{examples[reason].detail}".strip()
        for reason, count in Counter(each.reason for each in skipped).most_common()
    ]


def _short(value: object) -> str:
    """An option's values, with files by their names alone."""
    values = map(str, value if isinstance(value, tuple) else [value])
    return first_few([Path(each).name if Path(each).is_absolute() else each for each in values])

"""What a stress test is to try, and what that would cost."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..corpora.clip_set import ClipSource
from ..errors import EarmarkError
from ..explain.request import Model
from ..models.target import TargetChoice
from ..recognition.sources import Source
from .conditions import EditChoice
from .result import Stress

if TYPE_CHECKING:
    Recognizer = str | Callable[..., Any]
    Earlier = Path | Stress
else:
    Recognizer, Earlier = str, Path

_BUDGET = re.compile(r"(\d+\.?\d*|\.\d+)\s*(%|s|min|h)")
_FOR_CLASSIFIERS = {
    "clips": "A table or list of labels (--metadata)",
    "target": "A target (--target)",
    "threshold": "A threshold (--threshold)",
    "mapping": "A match of classes (--map)",
}
_FOR_RECOGNIZERS = {
    "texts": "A script (--texts)",
    "recordings": "A column of sentences or their ids",
    "budget": "A budget (--budget)",
    "language": "A language (--language)",
    "normalizer": "A normalizer (--normalizer)",
}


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
class StressOptions:
    """Try a `model` on `clips`, or one or two `recognizers` on `recordings`, under harmless changes.

    Attributes
    ----------
    target, mapping
        The one output to ask about, and the model's class for some of the clips' own.
    most_clips
        The size of a random sample, which is taken evenly from a classifier's classes.
    baseline
        An earlier test, which gives its seed and what this request leaves open, but not how a model is read.
    texts
        The sentences of recordings that are named by id.
    budget
        A share of the full sweep ("20%") or the recognizers' time ("10min"), clean pass included.
    """

    clips: ClipSource | None = None
    model: Model | None = None
    edits: EditChoice = field(default_factory=EditChoice)
    target: str | None = None
    threshold: float | None = None
    mapping: dict[str, str] = field(default_factory=dict)
    most_clips: int | None = None
    seed: int = 0
    baseline: Earlier | None = None
    recordings: Source | tuple[str, ...] | None = None
    recognizers: tuple[Recognizer, ...] = ()
    texts: Source | None = None
    budget: str | None = None
    language: str | None = None
    normalizer: str | None = None

    def __post_init__(self) -> None:
        if bool(self.model) == bool(self.recognizers):
            raise EarmarkError("Name either a classifier (--model), or a speech recognizer (--recognizer).")
        for name, what in (_FOR_RECOGNIZERS if self.model else _FOR_CLASSIFIERS).items():
            if getattr(self, name) not in (None, {}):
                raise EarmarkError(
                    f"{what} does not apply to a {'classifier' if self.model else 'recognizer'}."
                )
        TargetChoice(threshold=self.threshold)
        if self.clips and self.clips.clips and (self.clips.table or self.clips.label_column):
            raise EarmarkError(
                "A table of labels goes with a folder. Name the clips' folder, not single files."
            )
        if self.most_clips is not None and self.most_clips < 1:
            raise EarmarkError(f"A sample needs at least one clip, not {self.most_clips}.")
        if self.seed < 0:
            raise EarmarkError(f"The seed must be 0 or more, not {self.seed}.")
        if len(self.recognizers) > (1 if self.baseline else 2):
            raise EarmarkError("Name one recognizer or two, and with a baseline only the new one.")
        if self.spending != (100, "%") and self.baseline:
            raise EarmarkError("A baseline already says which pairs to try, so it takes no budget.")

    @property
    def spending(self) -> tuple[float, str]:
        """The budget's amount and unit."""
        if not (match := _BUDGET.fullmatch((self.budget or "100%").strip().lower())) or not float(match[1]):
            raise EarmarkError(
                f"Cannot read the budget {self.budget!r}. Give a share (20%) or a time (10min)."
            )
        return float(match[1]), match[2]

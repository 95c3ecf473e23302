"""What every explainer is given, and the parts of a result that they all fill in alike."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..ask.asker import Asker
from ..ask.windows import Timeline, is_long
from ..audio.clip import Clip
from ..edits.masks import Fill, Masked
from ..edits.segments import Segments
from ..models.classifier import Classifier
from ..models.spec import ModelSpec
from ..models.target import Target, TargetChoice
from ..progress import Progress, no_progress
from .events import Ask, Findings, rounding_error
from .explanation import Explanation
from .masks import number_of
from .settings import Settings


@dataclass(frozen=True)
class Task:
    """A clip to explain, and the asker of its model. Without `events`, only the curve is made."""

    clip: Clip
    asker: Asker
    settings: Settings
    choice: TargetChoice = field(default_factory=TargetChoice)
    progress: Progress = no_progress
    preview: Callable[[Explanation], None] | None = None
    events: bool = True

    @property
    def model(self) -> Classifier:
        assert isinstance(self.asker.model, Classifier)
        return self.asker.model

    @cached_property
    def heard(self) -> Clip:
        """The clip at the model's rate. The paper's methods use only as much as the model takes at once."""
        is_whole = self.settings.explainer.adaptive and not self.model.spec.drops_the_rest
        return self.asker.heard(self.clip) if is_whole else self.model.heard(self.clip)

    @property
    def is_long(self) -> bool:
        """Whether the clip is explained a few stretches at a time."""
        return self.settings.explainer.adaptive and is_long(self.model, len(self.heard.samples))

    @cached_property
    def segments(self) -> Segments:
        return Segments.of(len(self.heard.samples), self.heard.rate, self.settings.segment_seconds)

    @cached_property
    def untouched(self) -> np.ndarray:
        """The logits (rows, classes) of the clip, as an `Answer` has them."""
        return self.asker.answer(self.heard).rows

    @cached_property
    def timeline(self) -> Timeline | None:
        return self.asker.timeline(self.heard)

    @cached_property
    def target(self) -> Target:
        return self.choice.resolve(self.model.spec, self.untouched)

    def mask(self, kept: np.ndarray, fill: Fill) -> Masked:
        """The edit that keeps these of the clip's segments, or of their ticks."""
        grid = self.segments if len(kept) == len(self.segments) else self.segments.ticks
        return Masked.keeping(kept, grid, fill, self.settings.noise_std)

    def ask(self, fill: Fill) -> Ask:
        """The model's own answers for masks under one fill."""
        return lambda masks: self.asker.outputs(self.heard, [self.mask(e, fill) for e in masks], self.target)

    def repeated(self, times: int) -> np.ndarray:
        """The untouched clip's score so many times over, which shows whether the model repeats itself."""
        rows = [self.untouched, *(self.asker.again(self.heard).rows for _ in range(times - 1))]
        return self.target.score([self.target.best(each) for each in rows])

    def is_constant(self, scores: np.ndarray) -> bool:
        is_number = self.model.spec.activation == "none"
        return bool(np.ptp(scores) <= rounding_error(np.abs(scores).max(), is_number=is_number))

    def flat_result(self, queries: int, *, half: bool) -> Explanation:
        """A result with no curve yet."""
        target, zeros = self.target, np.zeros(len(self.segments))
        return Explanation(
            clip_name=self.clip.name,
            clip_digest=self.clip.digest,
            model=self.model.spec,
            settings=self.settings,
            segments=self.segments,
            target_index=target.index,
            logits=target.best(self.untouched).astype(float),
            importance=zeros,
            signed=zeros,
            fidelity=None,
            queries=queries,
            half_precision=half,
            warnings=self.heard.notes,
            rival_index=target.rival,
            threshold=self.choice.threshold,
        )


def with_findings(result: Explanation, found: Findings) -> Explanation:
    number = number_of(found.masking.fill)
    trust = result.trust and replace(result.trust, noise_seed=number)
    return replace(
        result,
        events=found.events,
        masking=found.masking,
        context=found.context,
        logits=found.logits.astype(float),
        trust=trust,
    )


def not_repeatable(jitter: float) -> str:
    return (
        f"The model is not repeatable: the untouched clip's score varies by {jitter:.2g} between calls. "
        "Switch off its dropout or augmentation."
    )


def why_constant(heard: Clip, model: ModelSpec, *, even_untouched: bool) -> str:
    if not heard.samples.any():
        return "No segment matters: the clip is silent, so masking changes nothing."
    if not even_untouched:
        return "No segment matters more than another: every mask changed the score by the same amount."
    advice = (
        " Its probabilities may be stuck at 0 or 1: return logits instead." if model.probabilities else ""
    )
    return f"No segment matters: the model gave the same score under every mask.{advice}"

"""Asking for a stress test, and for what it would cost."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Protocol

from ..errors import EarmarkError
from ..requests import Context
from ..storage.documents import ResultKind
from ..text.normalize import DEFAULT_NORMALIZER, are_same_rules, normalizer_for
from .files import STRESSES, load_stress, store_with_marks
from .options import StressOptions, StressPlan
from .result import Stress


class _Setup(Protocol):
    """A request's clips, conditions and model, ready to try."""

    def plan(self) -> StressPlan: ...

    def run(self, context: Context) -> Stress: ...


@dataclass(frozen=True)
class StressRequest(StressOptions):
    """A stress test to run."""

    job: ClassVar[str] = "stress"
    result_kind: ClassVar[ResultKind[Stress]] = STRESSES

    def run(self, context: Context) -> Stress:
        context.progress("Reading the clips and loading the model", 0, 1)
        stress = self.setup().run(context)
        if stress.seed != self.seed != 0:
            note = f"The baseline was repeated with its own seed, which is {stress.seed}."
            stress = replace(stress, notes=[*stress.notes, note])
        return store_with_marks(stress, context.owner)

    def setup(self) -> _Setup:
        """Get the test ready. Whatever can be refused is refused before the model loads."""
        request, old = self, load_stress(self.baseline) if isinstance(self.baseline, Path) else self.baseline
        if self.language or self.normalizer:
            rules = normalizer_for(self.language, self.normalizer or DEFAULT_NORMALIZER)
            request = replace(self, normalizer=rules)
        request = request._like(old) if old else request
        if self.model:
            from .classifiers import ClassifierSetup

            return ClassifierSetup(request, old)
        from .recognizers import RecognizerSetup

        return RecognizerSetup(request, old)

    def _like(self, old: Stress) -> "StressRequest":
        if old.kind == "number":
            raise EarmarkError("A plain number is never wrong, so its test cannot be a baseline.")
        if (old.kind == "class") != bool(self.model):
            raise EarmarkError(
                f"The baseline is the test of a {'recognizer' if self.model else 'classifier'}."
            )
        if self.normalizer and not are_same_rules(self.normalizer, old.normalizer):
            raise EarmarkError(f"The baseline compared words under {old.normalizer!r}. Use the same rules.")
        left_open = ("target", "mapping", "most_clips", "normalizer")
        taken = {
            name: getattr(old, name) for name in left_open if getattr(old, name) and not getattr(self, name)
        }
        return replace(self, edits=self.edits.or_those_of(old.conditions, old.noise), seed=old.seed, **taken)


@dataclass(frozen=True)
class PlanStress:
    """What a stress test would cost. A recognizer's name as `model` picks the worker that answers."""

    about: StressRequest
    model: str = ""

    def run(self, context: Context) -> StressPlan:
        return self.about.setup().plan()

"""Asking for an audit, and for what it would do before it starts."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ...corpora.clip_reader import read_clips
from ...corpora.clip_set import ClipSource
from ...errors import EarmarkError
from ...explain.request import Model, loaded
from ...models.target import TargetChoice
from ...requests import Context
from ...storage.documents import ResultKind
from ...tables.sheet import first_few
from .classes import LEFT_OUT, Matching
from .result import AUDITS, NONE, Audit, open_audit

# A stored request names the audit to retest. One that runs in its caller's process may hold it.
if TYPE_CHECKING:
    Earlier = Path | Audit
else:
    Earlier = Path


@dataclass(frozen=True)
class AuditRequest:
    """Check a model on labelled clips, and find the sounds that it relies on.

    `mapping` gives some of the clips' classes one of the model's, or NONE for negatives, or LEFT_OUT.
    Given an `earlier` audit, it retests that one's findings and looks for no new ones. What the request
    leaves open is then as it was: the mapping and the folders of negatives, but never how the model is read.
    A `baseline` settles those too, but the audit is a full one. It takes over the baseline's marks.
    """

    source: ClipSource
    model: Model
    mapping: dict[str, str] = field(default_factory=dict)
    threshold: float | None = None
    seed: int = 0
    earlier: Earlier | None = None
    baseline: Earlier | None = None

    job: ClassVar[str] = "audit"
    result_kind: ClassVar[ResultKind[Audit]] = AUDITS

    def __post_init__(self) -> None:
        TargetChoice(threshold=self.threshold)
        if self.earlier and self.baseline:
            raise EarmarkError(
                "A retest looks for nothing new, and a baseline asks what is new. Give only one."
            )

    def run(self, context: Context) -> Audit:
        # Whatever can be refused is refused before the model loads.
        context.progress("Reading the folder", 0, 1)
        earlier, baseline = (
            open_audit(each, context.owner) if isinstance(each, Path) else each
            for each in (self.earlier, self.baseline)
        )
        if earlier and not earlier.findings:
            raise EarmarkError("The earlier audit has no findings to retest. Run a full audit instead.")
        request = self._like(before) if (before := earlier or baseline) else self
        listed = read_clips(request.source, "needed")
        context.progress("Loading the model", 0, 1)
        from .run import run_audit

        audit = run_audit(request, loaded(self.model), listed, context, earlier=earlier, baseline=baseline)
        return AUDITS.load(AUDITS.store(audit, context.owner))  # with the marks of the run that it repeats

    def _like(self, earlier: Audit) -> "AuditRequest":
        source = replace(self.source, negatives=self.source.negatives or earlier.source.negatives)
        return replace(self, source=source, mapping=self.mapping or earlier.mapping, seed=earlier.seed)

    def with_negatives(self, names: list[str]) -> "AuditRequest":
        """Each is one of the clips' classes, or else a folder of clips."""
        labels = (
            {each.label.casefold() for each in read_clips(self.source, "needed").clips} if names else set()
        )
        folders = [Path(name).expanduser().resolve() for name in names if name.casefold() not in labels]
        return replace(
            self,
            source=replace(self.source, negatives=(*self.source.negatives, *map(str, folders))),
            mapping=self.mapping | {name: NONE for name in names if name.casefold() in labels},
        )


@dataclass(frozen=True)
class AuditPlan:
    """How the classes are matched, how many clips each has, and about how long the audit will take.

    `refusal` is why it cannot run as it stands.
    """

    matching: Matching
    clips: dict[str, int]
    takes_threshold: bool
    seconds: float | None = None
    refusal: str = ""

    @property
    def summary(self) -> str:
        counts = Counter[str]()
        for label, count in self.clips.items():
            counts[self.matching.classes[label]] += count
        negatives, left_out, audited = counts.pop(NONE, 0), counts.pop(LEFT_OUT, 0), self.matching.audited
        dropped = [label for label, name in self.matching.classes.items() if name == LEFT_OUT]
        return (
            f"It will check {counts.total():,} clips of {first_few([f'“{name}”' for name in audited])}"
            + f", and {negatives:,} negatives" * bool(negatives)
            + f". It leaves out {left_out:,} clips of {first_few(dropped)}" * bool(left_out)
            + "."
        )


@dataclass(frozen=True)
class PlanRequest:
    """What an audit would do. It scores only a few clips, to time the model."""

    about: AuditRequest

    @property
    def model(self) -> Model:
        return self.about.model

    def run(self, context: Context) -> AuditPlan:
        from .run import plan_audit

        return plan_audit(self.about, loaded(self.model), read_clips(self.about.source, "needed"))

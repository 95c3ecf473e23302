"""Asking for an audit, and for what it would do before it starts."""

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
from ..sampling import check_sample, sampled
from .plan import Asked, AuditPlan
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
    sample: int | None = None

    job: ClassVar[str] = "audit"
    result_kind: ClassVar[ResultKind[Audit]] = AUDITS

    def __post_init__(self) -> None:
        TargetChoice(threshold=self.threshold)
        check_sample(self.sample)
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
        request = self.asked(earlier or baseline)
        listed = sampled(read_clips(request.source, "needed"), request.sample, request.seed)
        context.progress("Loading the model", 0, 1)
        from .run import run_audit

        audit = run_audit(request, loaded(self.model), listed, context, earlier=earlier, baseline=baseline)
        return AUDITS.load(AUDITS.store(audit, context.owner))  # with the marks of the run that it repeats

    def asked(self, earlier: Audit | None = None) -> Asked:
        if not earlier:
            return Asked(self.source, self.mapping, self.threshold, self.seed, self.sample)
        source = replace(self.source, negatives=self.source.negatives or earlier.source.negatives)
        mapping, sample = self.mapping or earlier.mapping, self.sample or earlier.sample
        return Asked(source, mapping, self.threshold, earlier.seed, sample)

    def with_negatives(self, names: list[str]) -> "AuditRequest":
        """This request with more negatives, each one of the clips' classes or else a folder."""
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
class PlanRequest:
    """What an audit would do. It scores only a few clips, to time the model."""

    about: AuditRequest

    @property
    def model(self) -> Model:
        return self.about.model

    def run(self, context: Context) -> AuditPlan:
        from .run import plan_audit

        return plan_audit(self.about.asked(), loaded(self.model), read_clips(self.about.source, "needed"))

"""Asking for an audit of the data alone, and for how long it would take."""

from dataclasses import dataclass, replace
from typing import ClassVar

from ...corpora.clip_reader import read_clips
from ...corpora.clip_set import ClipSource
from ...requests import Context
from ...storage.documents import ResultKind
from ..model.request import AuditRequest
from ..sampling import check_sample, sampled
from .result import DATA_AUDITS, DataAudit, DataPlan


@dataclass(frozen=True)
class DataAuditRequest:
    """Find what gives the labels away without the sound itself, and what leaks across splits."""

    source: ClipSource
    seed: int = 0
    sample: int | None = None

    job: ClassVar[str] = AuditRequest.job
    result_kind: ClassVar[ResultKind[DataAudit]] = DATA_AUDITS

    def __post_init__(self) -> None:
        check_sample(self.sample)

    def run(self, context: Context) -> DataAudit:
        context.progress("Reading the folder", 0, 1)
        listed = sampled(read_clips(self.source, "needed"), self.sample, self.seed)
        from .run import run_data_audit

        audit = replace(run_data_audit(self.source, listed, self.seed, context), sample=self.sample)
        DATA_AUDITS.store(audit, context.owner)
        return audit


@dataclass(frozen=True)
class DataPlanRequest:
    """What an audit of the data would do. It measures one clip, to time the rest."""

    source: ClipSource

    def run(self, context: Context) -> DataPlan:
        from .run import plan_data_audit

        return plan_data_audit(self.source, read_clips(self.source, "needed"))

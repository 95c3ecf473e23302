"""Asking for an audit of the data alone, and for how long it would take."""

from dataclasses import dataclass
from typing import ClassVar

from ...requests import Context
from ...storage.documents import ResultKind
from ..model.request import AuditRequest, list_clips
from ..model.result import ClipSource
from .result import DATA_AUDITS, DataAudit


@dataclass(frozen=True)
class DataAuditRequest:
    """Find what gives the labels away without the sound itself, and what leaks across splits."""

    source: ClipSource
    seed: int = 0

    job: ClassVar[str] = AuditRequest.job
    result_kind: ClassVar[ResultKind[DataAudit]] = DATA_AUDITS

    def run(self, context: Context) -> DataAudit:
        context.progress("Reading the folder", 0, 1)
        listed = list_clips(self.source)
        from .run import run_data_audit

        audit = run_data_audit(self.source, listed, self.seed, context)
        DATA_AUDITS.store(audit, context.owner)
        return audit


@dataclass(frozen=True)
class DataPlan:
    clips: int
    classes: int
    seconds: float


@dataclass(frozen=True)
class DataPlanRequest:
    """It measures one clip, to time the rest."""

    source: ClipSource

    def run(self, context: Context) -> DataPlan:
        from .run import plan_data_audit

        return plan_data_audit(self.source, list_clips(self.source))

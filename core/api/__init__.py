"""The Python API. These names, and nothing else in the package, stay compatible between releases."""

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..audio.regions import Region
from ..edits.effects import Edit
from ..errors import EarmarkError
from ..explain.events import Event
from ..models.loading import load_model
from .audit import Audit, Balanced, DataAudit, audit, balance
from .benchmark import Benchmark, benchmark, fetch
from .explain import Explanation, Explanations, explain
from .scan import Scan, scan
from .speech import Ranking, Repair, Study, Transcripts, WerResult, finetune, rank, study, transcribe, wer
from .stress import SpeechStress, Stress, stress
from .words import WordExplanation

__all__ = [
    "Audit",
    "Balanced",
    "Benchmark",
    "Clip",
    "DataAudit",
    "EarmarkError",
    "Edit",
    "Event",
    "Explanation",
    "Explanations",
    "Ranking",
    "Region",
    "Repair",
    "Scan",
    "SpeechStress",
    "Stress",
    "Study",
    "Transcripts",
    "WerResult",
    "WordExplanation",
    "audit",
    "balance",
    "benchmark",
    "explain",
    "fetch",
    "finetune",
    "load_audio",
    "load_model",
    "rank",
    "scan",
    "stress",
    "study",
    "transcribe",
    "wer",
]

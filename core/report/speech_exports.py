"""The files that each result of the speech half can be saved as, by suffix, for commands and `core.api`."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..prioritize.ranking import Ranking
from ..prioritize.study.result import STUDIES, Study
from ..recognition.sources import TRANSCRIPTS, Transcripts
from ..repair.study_result import REPAIR_STUDIES, RepairStudy
from ..storage.exports import Exports, known_suffix
from .script import SCRIPT_FORMATS, results_csv
from .study_text import frame_csv

T = TypeVar("T")


def _of_script(suffix: str) -> Callable[[Ranking], bytes]:
    return lambda ranking: SCRIPT_FORMATS[suffix](ranking.rows)


RANKING_EXPORTS: Exports[Ranking] = {suffix: _of_script(suffix) for suffix in SCRIPT_FORMATS}
TRANSCRIPT_EXPORTS: Exports[Transcripts] = {
    ".csv": lambda transcripts: results_csv(transcripts.results),
    ".json": TRANSCRIPTS.encode,
}
STUDY_EXPORTS: Exports[Study] = {
    ".csv": lambda study: frame_csv(study.results, ["table"]),
    ".json": STUDIES.encode,
}
REPAIR_STUDY_EXPORTS: Exports[RepairStudy] = {
    ".csv": lambda study: frame_csv(study.results, ["corpus", "recognizer"]),
    ".json": REPAIR_STUDIES.encode,
}


def export_for(path: Path, exports: Exports[T]) -> Callable[[T], bytes]:
    return exports[known_suffix(path, exports)]

"""What a repair or a repair study will take."""

from collections.abc import Sequence

from ..ask.asker import Asker
from ..corpora.sentences import Sentences
from ..models.recognizer import NamedRecognizer
from ..prioritize.study.design import StudySettings, usable_budgets
from ..recognition.transcribing import readable_rows
from ..training.schedule import MOST_VALIDATION, Schedule

USUAL_PACE = 0.4  # seconds to transcribe a short sentence with wav2vec2-base, on a laptop's core
# What training on a sentence and validating on one cost, in transcriptions. Both skip the convolutions.
_LEARNING, _CHECKING = 2.6, 0.6
_TIMED = 6


def measured_pace(recognizer: NamedRecognizer, recordings: Sentences) -> float:
    """Seconds to transcribe one of these sentences."""
    step = max(1, len(recordings) // _TIMED)
    spread = recordings.where([row % step == 0 for row in range(len(recordings))])
    clips = [clip for _, clip in readable_rows(spread, [])]
    if not clips:
        return USUAL_PACE
    typical = sorted(clips, key=lambda clip: clip.seconds)[len(clips) // 2]
    return Asker(recognizer).cost(typical, 1).seconds


def tuning_seconds(train: int, validation: int, test: int, schedule: Schedule, pace: float) -> float:
    return pace * (schedule.epochs * (_LEARNING * train + _CHECKING * validation) + test)


def study_cost(
    sizes_and_paces: Sequence[tuple[int, float]], settings: StudySettings, schedule: Schedule
) -> tuple[int, float]:
    """The number of fine-tunings, and their seconds with the transcribing, for each corpus and recognizer."""
    repeats, runs, seconds = settings.splits * len({"random", *settings.methods}), 0, 0.0
    for size, pace in sizes_and_paces:
        tenth, budgets = size // 10, usable_budgets(settings.budgets, int(0.72 * size))
        each = [
            tuning_seconds(budget, min(tenth, MOST_VALIDATION), tenth, schedule, pace) for budget in budgets
        ]
        runs, seconds = runs + repeats * len(budgets), seconds + size * pace + repeats * sum(each)
    return runs, seconds

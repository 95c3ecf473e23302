"""Records the example stress tests: python -m recipes.stress_examples [classifiers|recognizers]"""

import sys
from dataclasses import replace

from core.corpora.clip_set import ClipSource
from core.models.recognizer import DEFAULT_RECOGNIZER
from core.models.spec import ModelSpec
from core.prioritize import example
from core.recognition.sources import Source
from core.requests import Context
from core.storage.workspace import ASSETS
from core.stress.request import StressRequest
from core.stress.result import RECORDED, STRESSES
from core.stress.speech import SpeechStressRequest
from core.stress.speech_result import SPEECH_STRESSES

_CLIPS, _RECORDINGS = 40, 6


def classifiers() -> None:
    for name in ("mood-cough", "mood"):
        request = StressRequest(
            ClipSource(str(ASSETS / "clever-hans" / "clips")), ModelSpec(name), most_clips=_CLIPS
        )
        STRESSES.save(request.run(Context()), RECORDED / f"{name}.json")


def recognizers() -> None:
    request = SpeechStressRequest(
        Source(str(example.AUDIO)),
        (DEFAULT_RECOGNIZER,),
        Source(str(example.TEXTS)),
        most_recordings=_RECORDINGS,
    )
    SPEECH_STRESSES.save(replace(request.run(Context()), source="the example"), RECORDED / "recognizer.json")


if __name__ == "__main__":
    for record in (classifiers, recognizers):
        if record.__name__ in sys.argv[1:] or not sys.argv[1:]:
            record()

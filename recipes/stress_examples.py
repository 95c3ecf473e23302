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
from core.stress.files import RECORDED, STRESSES
from core.stress.request import StressRequest

_CLIPS, _RECORDINGS = 40, 6


def classifiers() -> None:
    for name in ("mood-cough", "mood"):
        request = StressRequest(
            ClipSource(str(ASSETS / "clever-hans" / "clips")), ModelSpec(name), most_clips=_CLIPS
        )
        STRESSES.save(request.run(Context()), RECORDED / f"{name}.json")


def recognizers() -> None:
    request = StressRequest(
        most_clips=_RECORDINGS,
        recordings=Source(str(example.AUDIO)),
        recognizers=(DEFAULT_RECOGNIZER,),
        texts=Source(str(example.TEXTS)),
    )
    STRESSES.save(replace(request.run(Context()), source="the example"), RECORDED / "recognizer.json")


if __name__ == "__main__":
    for record in (classifiers, recognizers):
        if record.__name__ in sys.argv[1:] or not sys.argv[1:]:
            record()

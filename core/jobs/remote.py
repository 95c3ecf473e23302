"""What runs in a Dask worker."""

import ctypes
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from ..ask.asker import Asker
from ..audio.codec import load_audio
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.identity import fingerprint, recorded_files
from ..models.loading import load_spec
from ..models.recognizer import NamedRecognizer, load_recognizer
from ..models.sources import locate, short_name
from ..models.spec import ModelSpec
from ..progress import no_progress
from ..storage.workspace import PROJECT
from ..units import attempt

T = TypeVar("T")
M = TypeVar("M", Classifier, NamedRecognizer)
TrialAnswer = tuple[str | None, tuple[float, ...]]  # the text, and each class's highest logit

TRIAL_SOUND = "assets/clips/speech-boat.flac"
_BETWEEN_MACHINES = 0.01  # of the largest logit: processors round differently
_MODELS_KEPT = 2
_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # glibc's mallopt
# Torch's seed belongs to the process, so two units at once would make results depend on scheduling.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Shipped:
    """A model's `source` on the user's machine, and its `copy` within a worker's own folder.

    A Python model can open any path, so it has the `checksums` of the files that it read for the user.
    A model that the worker fetches for itself has the user's `revision`.
    A Python model may also fall back on something else without a word, so it has the user's `trial` answer.
    """

    source: str
    copy: str = ""
    checksums: tuple[tuple[str, str], ...] = ()
    revision: str = ""
    trial: TrialAnswer | None = None

    def checked(self, model: M) -> M:
        if self.trial and not agree(trial_answer(model), self.trial):
            raise EarmarkError(
                f"{short_name(self.source)} answers otherwise on a worker than here. It may need a secret "
                "that is not sent, or an environment variable. Give the workers their own."
            )
        return model

    def load(self, load: Callable[[str], T]) -> T:
        from distributed import get_worker

        if not self.copy:
            model = load(self.source)
            if self.revision not in (self.source, fingerprint(self.source)):
                raise EarmarkError(
                    f"A worker has another revision of {self.source}, or of its backbone, than this machine. "
                    "Fetch the newest on both, with `hf download`."
                )
            return model
        unlike = {Path(file) for file, expected in self.checksums if checksum(Path(file)) != expected}
        # Where there is a shared disk, a Python file can reach all its neighbours.
        if self.checksums and not unlike:
            return load(self.source)
        source = locate(str(Path(get_worker().local_directory, self.copy)))
        model = load(source)
        if stale := unlike & recorded_files(source, "loading"):
            raise EarmarkError(
                f"The model reads {min(stale)}, which is not the same on a worker as here. "
                "Put it beside the model's file and open it from there, so that it is sent along."
            )
        return model


def trial_answer(model: Classifier | NamedRecognizer) -> TrialAnswer | None:
    """What a model makes of a bundled sentence. None if it fails."""
    with suppress(EarmarkError):
        answer = Asker(model).again(load_audio(PROJECT / TRIAL_SOUND))
        return answer.text, tuple(answer.rows.max(axis=0).tolist()) if answer.rows.size else ()
    return None


def agree(answer: TrialAnswer | None, expected: TrialAnswer) -> bool:
    text, scores = expected
    if answer is None or answer[0] != text or len(answer[1]) != len(scores):
        return False
    allowed = _BETWEEN_MACHINES * np.abs(scores).max(initial=0)
    return bool(np.allclose(answer[1], scores, rtol=0, atol=allowed))


def checksum(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError:
        return ""


def run_packed(packed: bytes) -> bytes:
    from distributed import get_worker

    with _ONE_AT_A_TIME:
        _reuse_freed_memory()
        torch.set_num_threads(get_worker().state.nthreads)
        return pickle.dumps(attempt(lambda progress: pickle.loads(packed)(progress), no_progress))


@cache
def _reuse_freed_memory() -> None:
    """Stop glibc from returning each freed tensor, as Dask has it do: that costs a quarter of the time."""
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 256 << 20)


@lru_cache(_MODELS_KEPT)
def classifier_for(shipped: Shipped, spec: ModelSpec) -> Classifier:
    """Load a classifier on a worker. It keeps the user's spec, because that goes into the results."""
    model = shipped.load(lambda source: load_spec(replace(spec, source=source)))
    return shipped.checked(replace(model, spec=spec))


@lru_cache(_MODELS_KEPT)
def recognizer_for(shipped: Shipped, language: str, full_precision: bool) -> NamedRecognizer:
    load = partial(load_recognizer, language=language, full_precision=full_precision)
    return shipped.checked(shipped.load(load))

"""What runs in a Dask worker."""

import ctypes
import pickle
import sys
import threading
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import torch

from ...models.classifier import Classifier
from ...models.loading import load_spec
from ...models.python_file import is_python_source
from ...models.recognizer import NamedRecognizer, load_recognizer
from ...models.spec import ModelSpec
from ...progress import no_progress
from ...units import attempt

_MODELS_KEPT = 2
_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # glibc's mallopt
# Torch's seed belongs to the process, so two units at once would make results depend on scheduling.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Shipped:
    """A model's `source` on the user's machine, and the `folder` that has its files on a worker."""

    source: str
    folder: str = ""

    def here(self) -> str:
        from distributed import get_worker

        if not self.folder:
            return self.source
        copy = Path(get_worker().local_directory, self.folder, Path(self.source).name)
        if is_python_source(self.source):
            # Where there is a shared disk, a Python file can reach all its neighbours.
            original, shipped = (Path(each.rpartition(":")[0]) for each in (self.source, str(copy)))
            if original.is_file() and original.read_bytes() == shipped.read_bytes():
                return self.source
        return str(copy)


def run_packed(packed: bytes) -> bytes:
    from distributed import get_worker

    with _ONE_AT_A_TIME:
        _reuse_freed_memory()
        torch.set_num_threads(get_worker().state.nthreads)
        return pickle.dumps(attempt(lambda progress: pickle.loads(packed)(progress), no_progress))


@cache
def _reuse_freed_memory() -> None:
    """Dask has glibc give each freed tensor back, and page faults then take a quarter of the time."""
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 256 << 20)


@lru_cache(_MODELS_KEPT)
def classifier_for(shipped: Shipped, spec: ModelSpec) -> Classifier:
    """It keeps the user's spec, which goes into results."""
    return replace(load_spec(replace(spec, source=shipped.here())), spec=spec)


@lru_cache(_MODELS_KEPT)
def recognizer_for(shipped: Shipped, language: str, full_precision: bool) -> NamedRecognizer:
    return load_recognizer(shipped.here(), language=language, full_precision=full_precision)

"""A stress test of either kind as a baseline, and the way back from that file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import EarmarkError
from ..storage.documents import ResultKind
from ..storage.files import read_bytes
from ..storage.portable import found_from, without_absolute_paths
from .result import STRESSES, Stress
from .speech import SET_BASELINE
from .speech_result import SPEECH_STRESSES, SpeechStress

AnyStress = Stress | SpeechStress


def kind_of(stress: AnyStress) -> ResultKind[Any]:
    return STRESSES if isinstance(stress, Stress) else SPEECH_STRESSES


def as_baseline(stress: AnyStress, folder: Path | None = None) -> bytes:
    """The test as a file in `folder` that can be shared: it holds no sounds and no absolute paths."""
    clips = stress.clips if isinstance(stress, Stress) else stress.recordings
    places = {Path(each.file).parent for each in clips}
    if isinstance(stress, Stress):
        # A file that was skipped may lie in a subfolder of its own.
        places |= {Path(each.file.removesuffix(each.name)) for each in stress.clips}
        places.add(Path(stress.model.source).parent)
    document = kind_of(stress).encode(replace(stress, sounds={}))
    return without_absolute_paths(document, [*places, *stress.noise], folder)


def load_stress(path: Path) -> AnyStress:
    """Opens a classifier's or a recognizer's test. For a regression set's folder, it opens its baseline."""
    path = path / SET_BASELINE if path.is_dir() else path
    data = read_bytes(path)
    if b'"format"' not in data and b'"conditions"' in data:
        raise EarmarkError(
            f"{path} is what --json prints. A baseline is saved with --out, as in --out old.json."
        )
    kind = SPEECH_STRESSES if f"earmark.{SPEECH_STRESSES.name}".encode() in data else STRESSES
    stress: Any = kind.decode(data, name=str(path))
    field = "clips" if kind is STRESSES else "recordings"
    clips = [replace(each, file=found_from(path.parent, each.file)) for each in getattr(stress, field)]
    noise = tuple(found_from(path.parent, each) for each in stress.noise)
    return replace(stress, noise=noise, **{field: clips})

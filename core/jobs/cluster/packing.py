"""A unit's work as bytes. A model travels as its name, and its files are shipped once."""

import io
import pickle
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import EarmarkError
from ...models.classifier import Classifier
from ...models.recognizer import NamedRecognizer
from ...models.sources import BUNDLED, local_path
from .shipping import ship
from .working import Shipped, classifier_for, recognizer_for


class Packer:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._shipped = cache(self._ship)

    def pack(self, work: Any) -> bytes:
        reduce = self._reduce

        class Pickler(pickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                return reduce(value)

        Pickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(work)
        return buffer.getvalue()

    def _reduce(self, value: Any) -> Any:
        if isinstance(value, Classifier):
            if not value.spec.fingerprint:
                raise EarmarkError("A cluster needs a model with a name or a file, such as mine.py:model.")
            return classifier_for, (self._shipped(value.spec.source), value.spec)
        if isinstance(value, NamedRecognizer):
            return recognizer_for, (self._shipped(value.source), value.language, value.full_precision)
        return NotImplemented

    def _ship(self, source: str) -> Shipped:
        if source in BUNDLED or not (path := local_path(source)):
            return Shipped(source)
        return Shipped(source, ship(self._client, _files_of(path), path.parent))


def _files_of(path: Path) -> list[Path]:
    """A folder's files, or a file and its namesakes, such as mine.py and mine.safetensors."""
    beside = (each for each in path.parent.iterdir() if each.name.startswith(f"{path.stem}."))
    return [each for each in (path.iterdir() if path.is_dir() else beside) if each.is_file()]

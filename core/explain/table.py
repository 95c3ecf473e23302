"""The query table: every query of one clip, model and fill, with all the logits that it returned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..storage.files import write_atomic
from .masks import Query

_VERSION = 1


class QueryTable:
    """`half` says whether its rows were scored in 16 bits, and is None until that is decided."""

    def __init__(self, path: Path | None = None) -> None:
        self.half: bool | None = None
        self._path = path
        self._logits: dict[tuple[bytes, int], np.ndarray] = {}
        self._is_saved = True
        if path and path.exists():
            self._load(path)

    def __contains__(self, query: Query) -> bool:
        return query.key in self._logits

    def __len__(self) -> int:
        return len(self._logits)

    def first_and_last(self, segments: int) -> list[Query]:
        keys = list(self._logits)
        return [Query.from_key(key, segments) for key in keys[:1] + keys[1:][-1:]]

    def add(self, queries: Sequence[Query], logits: np.ndarray) -> None:
        self._logits.update(zip((query.key for query in queries), logits, strict=True))
        self._is_saved = False

    def logits(self, queries: Sequence[Query]) -> np.ndarray:
        """(queries, classes)."""
        return np.stack([self._logits[query.key] for query in queries])

    def clear(self) -> None:
        self._logits.clear()
        self.half = None

    def save(self) -> None:
        if self._path is None or self._is_saved:
            return
        arrays = {
            "version": np.array([_VERSION]),
            "half": np.array([bool(self.half)]),
            "kept": np.stack([np.frombuffer(bits, np.uint8) for bits, _ in self._logits]),
            "noise_seeds": np.array([seed for _, seed in self._logits], np.int64),
            "logits": np.stack(list(self._logits.values())),
        }
        write_atomic(self._path, safetensors.numpy.save(arrays))
        self._is_saved = True

    def _load(self, path: Path) -> None:
        """A table is only saved work: one that cannot be read is scored again."""
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
            if arrays["version"][0] == _VERSION:
                keys = zip(map(bytes, arrays["kept"]), arrays["noise_seeds"].tolist(), strict=True)
                self._logits = dict(zip(keys, arrays["logits"], strict=True))
                self.half = bool(arrays["half"][0])
        except (OSError, KeyError, ValueError, safetensors.SafetensorError):
            self.clear()

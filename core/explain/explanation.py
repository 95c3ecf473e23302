"""The Explanation: a frozen result, with everything needed to repeat it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..audio.regions import Region
from ..errors import EarmarkError
from ..models.spec import ModelSpec
from ..storage.files import encode_document, read_document, write_atomic
from .segments import Segments
from .settings import Settings
from .trust import Trust
from .truth import roc_auc, segment_labels

_KIND, _VERSION = "explanation", 1
_ARRAYS = ("logits", "importance", "signed")
DEFAULT_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Explanation:
    """`importance` and `signed` have a value for each segment heard. `logits` are the untouched clip's.

    `fidelity` is the surrogate's R² on queries held out from it. `queries` counts waveforms scored.
    Only `auto` gives `trust`, and `masks`, which are those that it asked about. For a long recording,
    `window` is where the class scores highest, and `logits` and `trust` are of that window.
    """

    clip_name: str
    clip_digest: str
    model: ModelSpec
    settings: Settings
    segments: Segments
    target_index: int
    logits: np.ndarray
    importance: np.ndarray
    signed: np.ndarray
    fidelity: float | None
    queries: int
    half_precision: bool
    warnings: tuple[str, ...]
    trust: Trust | None = None
    masks: tuple[str, ...] = ()
    window: Region | None = None

    @property
    def target(self) -> str:
        return self.model.class_names(len(self.logits))[self.target_index]

    @property
    def probability(self) -> float:
        return self.model.probability(self.logits, self.target_index)

    @property
    def segment_seconds(self) -> float:
        return self.segments.seconds

    def auc(self, truth: Sequence[Region]) -> float | None:
        """ROC AUC against annotated regions. None unless some segments are inside them and some outside."""
        return roc_auc(segment_labels(truth, self.segments), self.importance)

    def most_important(self, share: float = DEFAULT_SHARE) -> np.ndarray:
        """True for the top `share` of segments, less any whose importance is not above 0."""
        top = np.argsort(-self.importance, kind="stable")[: math.ceil(round(share * len(self.segments), 9))]
        return np.isin(np.arange(len(self.segments)), top) & (self.importance > 0)

    def regions(self, share: float = DEFAULT_SHARE) -> list[Region]:
        """The most important segments as stretches of time, labelled with the class."""
        return [
            Region(run.start, run.end, self.target)
            for run in self.segments.regions(self.most_important(share))
        ]

    def to_dict(self) -> dict[str, Any]:
        derived = {
            "target": self.target,
            "probability": self.probability,
            "segment_seconds": self.segment_seconds,
        }
        return derived | asdict(self) | {name: getattr(self, name).tolist() for name in _ARRAYS}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Explanation":
        values = {name: data[name] for name in cls.__dataclass_fields__ if name in data}
        values |= {name: np.array(data[name], dtype=float) for name in _ARRAYS}
        values |= {
            "model": ModelSpec(**data["model"]),
            "settings": Settings(**data["settings"]),
            "segments": Segments(**data["segments"]),
            "warnings": tuple(data["warnings"]),
            "trust": data.get("trust") and Trust.from_dict(data["trust"]),
            "masks": tuple(data.get("masks", ())),
            "window": data.get("window") and Region(**data["window"]),
        }
        return cls(**values)

    def to_json(self, truth: Sequence[Region] = ()) -> bytes:
        scored = {"auc": self.auc(truth), "truth": [asdict(region) for region in truth]}
        return encode_document(_KIND, _VERSION, self.to_dict() | scored)

    def save(self, path: str | Path) -> None:
        write_atomic(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> "Explanation":
        try:
            return cls.from_dict(read_document(Path(path), _KIND, _VERSION))
        except (KeyError, TypeError, ValueError) as error:
            raise EarmarkError(f"{path} is not a whole explanation: {error!r}.") from error

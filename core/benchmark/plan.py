"""Everything that decides a benchmark run, as plain data."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..errors import EarmarkError
from ..explain.settings import AUTO, FILLS, METHODS, Settings
from ..models.spec import ModelSpec

OWN = "own"
PAPER_CLIPS = 50
_OPTIONS = {"methods": "method", "fills": "fill", "truth_labels": "truth-label"}
_POSITIONAL = ("task", "audio")
_LISTS = ("methods", "fills", "data", "audio", "truth", "truth_labels")


@dataclass(frozen=True)
class Plan:
    """`clips` is how many to score, or None for all. Longer clips than `longest` seconds are skipped.

    `data` are folders of corpora. `audio` (for the task `own`) and `truth` are files or folders.
    Without a `model`, a task uses a bundled one that fits, or trains a probe on `backbone`.
    """

    task: str
    methods: tuple[str, ...] = tuple(METHODS)
    fills: tuple[str, ...] = tuple(FILLS)
    queries: int = Settings.queries
    clips: int | None = None
    longest: float | None = None
    segment_seconds: float = Settings.segment_seconds
    seed: int = 0
    model: ModelSpec | None = None
    backbone: str | None = None
    target: str | None = None
    word: str = "little"
    one_shots: str | None = None
    data: tuple[str, ...] = ()
    audio: tuple[str, ...] = ()
    truth: tuple[str, ...] = ()
    truth_labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in _LISTS:
            values = map(str.lower if name in ("methods", "fills") else str, getattr(self, name))
            object.__setattr__(self, name, tuple(dict.fromkeys(values)))
        object.__setattr__(self, "word", self.word.strip().lower())
        if not (self.methods and self.fills):
            raise EarmarkError("A benchmark needs at least one method and one fill.")
        if AUTO in self.fills:
            raise EarmarkError(
                f"A benchmark's fills are {' and '.join(FILLS)}. auto picks its own regardless."
            )
        for method in self.methods:
            for fill in self.fills:
                self.settings(method, fill)
        if self.clips is not None and self.clips < 1:
            raise EarmarkError(f"clips must be 1 or more, not {self.clips}.")
        if self.longest is not None and not 0 < self.longest < float("inf"):
            raise EarmarkError(f"longest must be a number of seconds above 0, not {self.longest}.")
        if len(self.word.split()) != 1:
            raise EarmarkError(f"The keyword must be one word, not {self.word!r}.")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        return cls(**{**data, "model": data["model"] and ModelSpec(**data["model"])})

    @property
    def most_clips(self) -> int | None:
        return self.clips or (None if self.task == OWN else PAPER_CLIPS)

    @property
    def paper_methods(self) -> tuple[str, ...]:
        """Those that are fitted to each fill's random masks."""
        return tuple(method for method in self.methods if method != AUTO)

    def settings(self, method: str, fill: str, noise_std: float | None = None) -> Settings:
        noise_std = noise_std if fill == "noise" else None
        return Settings(method, fill, self.queries, self.segment_seconds, noise_std=noise_std, seed=self.seed)

    @property
    def command(self) -> str:
        """The command that runs this plan."""
        words = ["earmark", "benchmark", *(self.audio if self.task == OWN else [self.task])]
        changed = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name not in _POSITIONAL
        }
        changed = {name: value for name, value in changed.items() if value != getattr(Plan, name)}
        for name, value in changed.items():
            if isinstance(value, ModelSpec):
                words += _model_words(value)
                continue
            for each in value if isinstance(value, tuple) else [value]:
                words += [f"--{_OPTIONS.get(name, name.replace('_', '-'))}", str(each)]
        return shlex.join(words)


def _model_words(model: ModelSpec) -> list[str]:
    values = {
        "--model": model.source,
        "--labels": model.labels and ",".join(model.labels),
        "--sample-rate": model.sample_rate,
        "--activation": model.activation,
        "--max-seconds": model.max_seconds,
    }
    outputs = {None: [], True: ["--probabilities"], False: ["--logits"]}[model.probabilities]
    return [word for option, value in values.items() if value for word in (option, str(value))] + outputs

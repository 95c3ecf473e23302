"""The clips and the two models of a design."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...corpora.shelf import Shelf
from ...models.classifier import Classifier
from ...models.loading import load_model
from ...models.trained import is_trained_folder
from ...progress import Progress
from ...training.listeners import train_listener
from ...training.probes import Examples, train_on
from .cues import Cues, cues_for
from .design import LABELS, SYNTHETIC, Design
from .planting import paste, time_within_speech
from .speech import Utterance, speech_for


@dataclass(frozen=True)
class Experiment:
    design: Design
    splits: Mapping[str, Sequence[Utterance]]
    about: str
    cues: Cues

    @classmethod
    def of(cls, design: Design) -> "Experiment":
        shelf = Shelf(design.data)
        return cls(design, *speech_for(design, shelf), cues_for(design, shelf))

    @cached_property
    def cued(self) -> set[str]:
        """The names of the utterances that get the cue: the same share in every split."""
        chosen: set[str] = set()
        for utterances in self.splits.values():
            names = [each.name for each in utterances if each.label == self.design.label]
            order = np.random.default_rng(self.design.seed).permutation(names)
            chosen.update(order[: int(np.ceil(self.design.share * len(names)))].tolist())
        return chosen

    def with_cue(self, utterance: Utterance, cues: Sequence[Clip]) -> tuple[Clip, Region]:
        rng = np.random.default_rng([self.design.seed, zlib.crc32(utterance.name.encode())])
        clip, cue = utterance.load(), cues[int(rng.integers(len(cues)))]
        at = None if self.design.lasts else time_within_speech(clip, cue, rng)
        return paste(clip, cue, self.design.level_db, at)

    def planted(self, utterance: Utterance, cues: Sequence[Clip]) -> Clip:
        return self.with_cue(utterance, cues)[0] if utterance.name in self.cued else utterance.load()

    def model(self, folder: Path, progress: Progress, *, planted: bool) -> Classifier:
        """Trained unless `folder` holds it."""
        if not is_trained_folder(folder):
            heard = (
                (lambda each: self.planted(each, self.cues.train)) if planted else lambda each: each.load()
            )
            splits = {name: examples(self.splits[name], heard) for name in ("train", "validation")}
            seed, backbone = self.design.seed, self.design.backbone
            if self.design.speech == SYNTHETIC:
                train_listener(splits["train"], folder, labels=LABELS, seed=seed, progress=progress)
            else:
                splits["test"] = examples([], heard)
                train_on(splits, folder, labels=LABELS, backbone=backbone, seed=seed, progress=progress)
        return load_model(folder)


def examples(utterances: Sequence[Utterance], heard: Callable[[Utterance], Clip]) -> Examples:
    return Examples(len(utterances), lambda at: (heard(utterances[at]), LABELS.index(utterances[at].label)))

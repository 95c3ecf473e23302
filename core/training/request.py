"""Training a probe on folders of clips, as a request, and the record that it leaves on the Saved page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ..corpora.local import LabelledFile
from ..errors import EarmarkError
from ..models.sources import TRAINED_CARD, TRAINED_WEIGHTS
from ..requests import Context
from ..storage.documents import ResultKind
from ..storage.exports import check_export, remember_export
from ..storage.files import digest_of, read_bytes
from ..tables.sheet import first_few

_WRITTEN = (TRAINED_CARD, TRAINED_WEIGHTS)


@dataclass(frozen=True)
class TrainedProbe:
    """The record of a trained probe. Deleting it never deletes the user's `folder` with the model."""

    folder: Path
    card: dict[str, Any]
    notes: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return digest_of(str(self.folder))

    @property
    def title(self) -> str:
        return f"{len(self.card['labels'])} classes on {Path(self.card['backbone']).name}, in {self.folder}"


TRAINED_PROBES = ResultKind("trained-probe", 1, TrainedProbe, "Trained model", "trained")


@dataclass(frozen=True)
class TrainRequest:
    """Trains a probe on `folders` or tables of labelled clips, or with a `keyword` on LibriSpeech."""

    folders: tuple[Path, ...]
    out: Path
    test: Path | None = None
    backbone: str = "whisper-tiny"
    pooling: str = "mean"
    keyword: str | None = None
    epochs: int = 100
    seed: int = 0
    overwrite: bool = False

    job: ClassVar[str] = "train"
    result_kind: ClassVar[ResultKind[TrainedProbe]] = TRAINED_PROBES

    def files(self, notes: list[str]) -> tuple[list[LabelledFile], list[LabelledFile]]:
        """The files to train and to test on, if the model can be saved. `notes` get what is left out."""
        from ..corpora.clip_reader import read_clips
        from ..corpora.layouts import keyword_files

        if self.out.is_dir() and any(self.out.iterdir()) and not (self.out / TRAINED_CARD).is_file():
            raise EarmarkError(f"{self.out} holds other files. Give --out a new or empty folder.")
        for name in _WRITTEN:
            check_export(self.out / name, overwrite=self.overwrite)
        train, test = list[LabelledFile](), list[LabelledFile]()
        for folder, part in [(each, train) for each in self.folders] + (
            [(self.test, test)] if self.test else []
        ):
            if self.keyword:
                part += keyword_files(folder, self.keyword)
                continue
            found = read_clips(folder, "needed")
            notes += [f"{folder}: {note}" for note in found.notes]
            if found.skipped:
                why = next(iter(found.skipped.values()))
                notes.append(f"{folder}: skipped {first_few(list(found.skipped))}. {why}")
            tested = {
                c.name
                for c in (*found.clips, *found.repeats)
                if c.split.casefold().startswith(("test", "eval"))
            }
            for each in found.clips:
                path = found.folder / each.name
                (test if each.name in tested else part).append(
                    LabelledFile(path, each.label, each.speaker or str(path))
                )
        return train, test

    def run(self, context: Context) -> TrainedProbe:
        files, test_files = self.files(notes := list[str]())

        from .probes import train_probe

        card = train_probe(
            files,
            self.out,
            labels=["other", self.keyword] if self.keyword else sorted({file.label for file in files}),
            test_files=test_files,
            notes=notes,
            backbone=self.backbone,
            pooling=self.pooling,
            epochs=self.epochs,
            seed=self.seed,
            progress=context.progress,
        )
        for name in _WRITTEN:
            remember_export(self.out / name, read_bytes(self.out / name))
        TRAINED_PROBES.store(trained := TrainedProbe(self.out.resolve(), card, tuple(notes)), context.owner)
        return trained

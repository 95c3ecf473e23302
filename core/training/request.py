"""Training a probe on folders of clips, as a request, and the record that it leaves on the Saved page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ..errors import EarmarkError
from ..models.sources import TRAINED_CARD, TRAINED_WEIGHTS
from ..requests import Context
from ..storage.documents import ResultKind
from ..storage.exports import check_export, remember_export
from ..storage.files import digest_of, read_bytes


@dataclass(frozen=True)
class TrainedProbe:
    """The record of a trained probe. Deleting it never deletes the user's `folder` with the model."""

    folder: Path
    card: dict[str, Any]

    @property
    def key(self) -> str:
        return digest_of(str(self.folder))

    @property
    def title(self) -> str:
        return f"{len(self.card['labels'])} classes on {Path(self.card['backbone']).name}, in {self.folder}"


TRAINED_PROBES = ResultKind("trained-probe", 1, TrainedProbe, "Trained model", "trained")


@dataclass(frozen=True)
class TrainRequest:
    """Each of `folders` has a subfolder for each class. With a `keyword`, they are read as LibriSpeech."""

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

    def run(self, context: Context) -> TrainedProbe:
        from ..corpora.layouts import keyword_files
        from ..corpora.local import LabelledFile, class_folder_files

        def read(folder: Path) -> list[LabelledFile]:
            return keyword_files(folder, self.keyword) if self.keyword else class_folder_files(folder)

        if self.out.is_dir() and any(self.out.iterdir()) and not (self.out / TRAINED_CARD).is_file():
            raise EarmarkError(f"{self.out} holds other files. Give --out a new or empty folder.")
        for path in (written := [self.out / TRAINED_CARD, self.out / TRAINED_WEIGHTS]):
            check_export(path, overwrite=self.overwrite)
        files = [file for folder in self.folders for file in read(folder)]

        from .probes import train_probe

        card = train_probe(
            files,
            self.out,
            labels=["other", self.keyword] if self.keyword else sorted({file.label for file in files}),
            test_files=read(self.test) if self.test else [],
            backbone=self.backbone,
            pooling=self.pooling,
            epochs=self.epochs,
            seed=self.seed,
            progress=context.progress,
        )
        for path in written:
            remember_export(path, read_bytes(path))
        TRAINED_PROBES.store(trained := TrainedProbe(self.out.resolve(), card), context.owner)
        return trained

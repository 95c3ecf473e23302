"""Clips labelled by the folder that they are in."""

from dataclasses import dataclass
from pathlib import Path

from ..audio.codec import AUDIO_SUFFIXES
from ..errors import EarmarkError


@dataclass(frozen=True)
class LabelledFile:
    """Files of one `group`, such as a speaker, stay on one side of a split."""

    path: Path
    label: str
    group: str


def audio_files(folder: Path) -> list[Path]:
    """At any depth. Hidden files, such as the `._clip.wav` that macOS leaves, are not audio."""
    return sorted(
        path for path in folder.rglob("[!.]*") if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file()
    )


def class_folder_files(folder: Path) -> list[LabelledFile]:
    classes = sorted(path for path in folder.glob("[!.]*") if path.is_dir())
    files = [LabelledFile(path, each.name, str(path)) for each in classes for path in audio_files(each)]
    if not files:
        raise EarmarkError(
            f"{folder} has no subfolders with audio. Put each class's clips in a folder of its name."
        )
    return files

"""A set of clips with their labels, speakers and splits, and the plain data that says where one is."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..audio.clip import Clip
from ..storage.portable import found_from

MAX_CLIPS = 200_000
NONE = "(none)"  # the label of a negative: a clip that holds none of the classes
_SPLIT_TITLES = ("split", "subset", "set", "partition", "fold")

# Whether each clip must have a label, may have one, or is wanted for its sound alone.
Labelling = Literal["needed", "optional", "unused"]


@dataclass(frozen=True)
class Listed:
    """A clip. `name` is its path from its set's folder, and `also` has any labels after the first."""

    name: str
    label: str = ""
    speaker: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    also: tuple[str, ...] = ()

    @property
    def split(self) -> str:
        titles = {title.casefold(): title for title in self.metadata}
        return next((self.metadata[titles[name]] for name in _SPLIT_TITLES if name in titles), "")


@dataclass(frozen=True)
class ClipSource:
    """Where clips are, as a request or a result stores it: a `folder`, or the `clips` that are listed here.

    The folder's table and its columns are found by their usual names unless given. `negatives` are further
    folders, whose clips hold none of the classes. `names` is a pattern that reads columns from file names.
    """

    folder: str
    table: str | None = None
    file_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None
    clips: tuple[Listed, ...] = ()
    negatives: tuple[str, ...] = ()
    names: str | None = None

    @property
    def places(self) -> list[str]:
        return [self.folder, *self.negatives, *filter(None, [self.table])]

    def found_from(self, folder: Path) -> "ClipSource":
        """This source with its paths made whole, for a file that lies in `folder`."""
        return replace(
            self,
            folder=os.path.normpath(folder.absolute() / self.folder),
            table=self.table and found_from(folder, self.table),
            negatives=tuple(found_from(folder, each) for each in self.negatives),
        )


@dataclass(frozen=True)
class ClipSet:
    """Some `clips`, with the reason for each file or row that was `skipped`.

    `repeats` are clips that were listed again under another split. `held` has the sound of those that are no
    files, by name.
    """

    folder: Path
    clips: list[Listed]
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    repeats: list[Listed] = field(default_factory=list)
    held: Mapping[str, Clip] = field(default_factory=dict)

    def audio(self, clip: Listed) -> Path | Clip:
        return self.held.get(clip.name) or self.folder / clip.name

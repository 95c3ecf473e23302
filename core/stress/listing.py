"""The clips that a stress test tries: taking a sample of them, and reading each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row, find_audio
from ..corpora.sounds import content_of, rows_with_sounds, sampled_rows
from ..errors import EarmarkError
from ..storage.workspace import ASSETS
from .result import Tried

MOST_CLIPS, LONGEST_MINUTES = 20_000, 30


@dataclass(frozen=True)
class Entry:
    """A file, or its stretch from an `offset`. `label` is its class or speaker, and `text` what is said."""

    name: str
    file: str
    label: str = ""
    text: str = ""
    offset: float = math.nan
    duration: float = math.nan


@dataclass
class Listing:
    """Some `entries`, and why each file was `skipped`. Reading them adds to those."""

    title: str
    entries: list[Entry]
    notes: list[str]
    skipped: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._load = lru_cache(1)(load_audio)  # stretches of one file come together

    def sample(self, most: int | None, seed: int, earlier: Mapping[str, str], *, evenly: bool) -> "Listing":
        """The clips of an `earlier` sample, which has names by digests. Failing that, `most` at random."""
        every, content = self.entries, cache(lambda file: content_of(Path(file)))
        rows = rows_with_sounds(
            [each.name for each in every], lambda at: self._clip(every[at]).digest, earlier
        )
        if not rows and most and most < len(every):
            groups = [each.label * evenly for each in every]
            rows = sampled_rows([content(each.file) for each in every], groups, most, seed)
        entries = [every[row] for row in rows] or every
        if len(entries) > MOST_CLIPS:
            raise EarmarkError(
                f"There are more than the limit of {MOST_CLIPS:,} clips. Take a sample (--clips)."
            )
        note = f"This is a sample of {len(entries):,} of the {len(every):,} clips."
        return replace(self, entries=entries, notes=[note] * (len(entries) < len(every)) + self.notes)

    def read(self, rate: int) -> Iterator[tuple[Tried, Clip]]:
        """Each clip that can be read, at a model's rate, with its row. There is at least one."""
        is_empty = True
        for entry in self.entries:
            try:
                clip = (own := self._clip(entry)).at_rate(rate)
            except EarmarkError as error:
                self.skipped[entry.name] = str(error)
                continue
            # A bundled file is named from `assets`, which moves with the installation.
            path, is_empty = find_audio(entry.file).absolute(), False
            file = path.relative_to(ASSETS).as_posix() if path.is_relative_to(ASSETS) else str(path)
            tried = Tried(entry.name, file, own.digest, entry.label, entry.text, seconds=own.seconds)
            yield (tried if math.isnan(entry.offset) else replace(tried, offset=entry.offset)), clip
        if is_empty:
            raise EarmarkError(f"No clip could be read. {self.skipped[self.entries[0].name]}")

    def _clip(self, entry: Entry) -> Clip:
        clip = cut_row(self._load(find_audio(entry.file)), vars(entry))
        if clip.seconds > 60 * LONGEST_MINUTES:
            raise EarmarkError(f"It is longer than the limit of {LONGEST_MINUTES} minutes. Split it.")
        return clip

"""Label files, and which of their regions are the truth for one clip."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from praatio import textgrid

from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .codec import AUDIO_SUFFIXES
from .label_tables import Entry, read_label_table
from .regions import Region

MAX_LABEL_BYTES = 100_000_000
_NAMES_LISTED = 8


@dataclass(frozen=True)
class Truth:
    regions: Sequence[Region] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class LabelFile:
    """`recordings` maps each recording's name, without folder or suffix, to its regions.

    A file that names no recording has the one key "".
    """

    name: str
    recordings: dict[str, list[Region]]
    notes: Sequence[str] = ()

    def names_clip(self, clip_name: str) -> bool:
        return self._key_for(clip_name) is not None

    def for_clip(self, clip_name: str) -> Truth:
        """Every region of that clip."""
        if (key := self._key_for(clip_name)) is not None:
            return Truth(self.recordings[key], self.notes)
        if len(self.recordings) > 1:
            raise EarmarkError(
                f"{self.name} has no rows for {clip_name}. It names {listing(list(self.recordings))}. "
                "Give the clip one of those names, or remove the column that holds them."
            )
        ((key, regions),) = self.recordings.items() or [("", [])]
        mismatch = [f"{self.name} is about {key!r}, but is used for {clip_name}."] if key else []
        return Truth(regions, [*self.notes, *mismatch])

    def _key_for(self, clip_name: str) -> str | None:
        stem = _stem(clip_name)
        if stem in self.recordings:
            return stem
        return next((key for key in self.recordings if key.casefold() == stem.casefold()), None)


def read_labels(path: str | Path) -> LabelFile:
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_LABEL_BYTES:
        raise EarmarkError(f"{path.name} is over the limit of {MAX_LABEL_BYTES // 10**6} MB for labels.")
    text = decode_text(read_bytes(path), name=path.name).lstrip("\ufeff")
    is_textgrid = "ooTextFile" in text[:200]
    entries, notes = (
        (_textgrid_entries(text, path.name), []) if is_textgrid else read_label_table(text, path.name)
    )
    recordings: dict[str, list[Region]] = {}
    spelling: dict[str, str] = {}
    for recording, region in entries:
        stem = _stem(recording)
        recordings.setdefault(spelling.setdefault(stem.casefold(), stem), []).extend(
            [region] if region else []
        )
    return LabelFile(path.name, recordings, notes)


def label_names(regions: Sequence[Region]) -> list[str]:
    return list(dict.fromkeys(region.label for region in regions))


def choose_labels(truth: Truth, wanted: Sequence[str] = (), *, target: str = "") -> Truth:
    """The regions labelled as `wanted`; else those labelled as the class explained; else all of them."""
    present = label_names(truth.regions)
    plain = {plain_label(label) for label in present}
    if missing := [label for label in wanted if plain_label(label) not in plain]:
        raise EarmarkError(
            f"No region of this clip is labelled {missing[0]!r}. Its labels are {listing(present)}."
        )
    if chosen := {plain_label(label) for label in wanted or [target] if wanted or label} & plain:
        return Truth([region for region in truth.regions if plain_label(region.label) in chosen], truth.notes)
    if not present:
        return Truth([], [*truth.notes, "The label file marks no region of this clip, so there is no AUC."])
    mixed = f"Regions with every label count as truth ({listing(present)}). Pick the labels that should."
    return Truth(truth.regions, [*truth.notes, mixed] if len(plain) > 1 else truth.notes)


def _textgrid_entries(text: str, name: str) -> list[Entry]:
    """Of every interval tier. Points have no length, so they mark nothing."""
    with tempfile.TemporaryDirectory() as folder:  # praatio reads only paths
        copy = Path(folder) / "labels.TextGrid"
        copy.write_text("\n".join(text.splitlines()) + "\n", encoding="utf-8")
        try:
            grid = textgrid.openTextgrid(
                str(copy), False, reportingMode="silence", duplicateNamesMode="rename"
            )
        except Exception as error:
            raise EarmarkError(
                f"{name} is not a whole TextGrid. Save it again from Praat. ({error})"
            ) from error
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]
    return [("", Region(*interval)) for tier in tiers for interval in tier.entries]


@lru_cache(maxsize=1)  # rows of one recording come together
def _stem(recording: str) -> str:
    path = PureWindowsPath(recording)  # splits at either kind of slash
    return path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name


def plain_label(label: str) -> str:
    return " ".join(label.replace("_", " ").casefold().split())


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return (", ".join(map(repr, names[:_NAMES_LISTED])) or "none") + more

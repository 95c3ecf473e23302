"""Asking for a balanced folder, and writing it with its challenge set and its tables."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from ...audio.codec import encode_audio
from ...audit.balance import Made, balanced, chosen_causes, limits
from ...audit.data.result import DATA_AUDITS
from ...audit.data.run import run_data_audit
from ...audit.model.result import open_audit
from ...audit.verdict import AnyAudit
from ...corpora.clip_reader import read_clips
from ...corpora.clip_set import NONE, ClipSource
from ...errors import EarmarkError
from ...requests import Context
from ...storage.files import read_bytes, visible_files, write_atomic
from ...storage.uploads import safe_name
from ..script import table_csv

CHANGES = "changes.csv"  # apart from metadata.csv, where an audit would find that it tells the labels

# A stored request names its audit. One that runs in its caller's process may hold it.
if TYPE_CHECKING:
    Given = Path | AnyAudit
else:
    Given = Path


@dataclass(frozen=True)
class Balanced:
    """A balanced `folder` with so many `clips`, and its `challenge` set, if there was anything to put in one.

    `left_out` counts the bad files, and `notes` say what no edit could mend.
    """

    folder: Path
    challenge: Path | None
    clips: int
    challenge_clips: int
    left_out: int
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """A row for each clip: its `file`, `original`, `label`, `split`, and what was `done` to it."""
        return pd.read_csv(self.folder / CHANGES, dtype=str, keep_default_na=False)

    @property
    def summary(self) -> str:
        challenge = f" The challenge set has {self.challenge_clips:,}." * bool(self.challenge)
        return (
            f"The balanced folder has {self.clips:,} clips.{challenge} Bad files left out: {self.left_out:,}."
        )


@dataclass(frozen=True)
class BalanceRequest:
    """Write clips in which an audit's findings, or `only` those of some kinds, no longer tell the label."""

    source: ClipSource
    audit: Given
    out: Path
    only: tuple[str, ...] = ()
    seed: int = 0

    job: ClassVar[str] = "balance"

    def run(self, context: Context) -> Balanced:
        audit = _opened(self.audit, context.owner) if isinstance(self.audit, Path) else self.audit
        out, source = self.out.resolve(), self.source
        if Path(source.folder) == Path(audit.source.folder).resolve() and source == ClipSource(source.folder):
            source = audit.source  # which knows how the folder was read
        for place in (out, challenge_of(out)):
            if any(place.is_relative_to(Path(each).resolve()) for each in (source.folder, *source.negatives)):
                raise EarmarkError(f"{place} is among the original clips. Name a folder outside them.")
            if place.exists() and (not place.is_dir() or any(place.iterdir())):
                raise EarmarkError(f"{place} is already there. Name a new or empty folder.")
        chosen_causes(audit, self.only)
        listed = read_clips(source, "needed")
        files = run_data_audit(source, listed, self.seed, context, files_only=True)
        counts = _write(balanced(listed, files, audit, self.only, self.seed, context.progress), out)
        notes = limits(audit, self.only)
        notes += [
            f"Files that were skipped, such as {name}: {len(listed.skipped):,}. {why}"
            for name, why in list(listed.skipped.items())[:1]
        ]
        if not counts["challenge"]:
            notes.append(
                "There is no challenge set: nothing was evened out, or too "
                "few clips or speakers could be spared."
            )
        challenge = challenge_of(out) if counts["challenge"] else None
        return Balanced(out, challenge, counts["balanced"], counts["challenge"], counts["bad"], notes)


def challenge_of(out: Path) -> Path:
    return out.with_name(f"{out.name}-challenge")


def as_zip(out: Path) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for place in filter(Path.is_dir, (out, challenge_of(out))):
            for path in visible_files(place):
                archive.write(path, path.relative_to(out.parent))
    return file.getvalue()


def _opened(path: Path, owner: str) -> AnyAudit:
    if b'"earmark.data-audit"' in read_bytes(path)[:200]:
        return DATA_AUDITS.load(path)
    return open_audit(path, owner)


def _write(made: Iterable[Made], out: Path) -> Counter[str]:
    """Both folders are written beside their places, and take those only when they are whole."""
    counts, taken = Counter[str](), set[tuple[str, str]]()
    tables: dict[tuple[str, str], list[dict[str, str]]] = {}
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=out.parent) as drafts:
            for each in made:
                part, listed, name = "challenge" if each.is_challenge else "balanced", each.listed, ""
                if each.clip:
                    folders = [
                        *filter(None, [each.split]),
                        "negatives" if listed.label == NONE else listed.label,
                    ]
                    stem = "/".join(map(safe_name, [*folders, PurePosixPath(listed.name).stem]))
                    names = (f"{stem}{f'-{n}' * (n > 1)}.flac" for n in range(1, len(taken) + 2))
                    name = next(each for each in names if (part, each.casefold()) not in taken)
                    taken.add((part, name.casefold()))
                    samples = each.clip.samples / max(1, np.abs(each.clip.samples).max())
                    write_atomic(
                        Path(drafts, part, name),
                        encode_audio(samples, each.clip.rate, container="FLAC", subtype="PCM_24"),
                    )
                    label = (
                        json.dumps([listed.label, *listed.also], ensure_ascii=False)
                        if listed.also
                        else listed.label
                    )
                    row = {"file": name, "label": label, "speaker": listed.speaker, "split": each.split}
                    tables.setdefault((part, "metadata.csv"), []).append({k: v for k, v in row.items() if v})
                    counts[part] += 1
                counts["bad"] += each.is_bad
                row = {"file": name, "original": listed.name, "label": listed.label, "split": each.split}
                tables.setdefault((part, CHANGES), []).append(
                    row | {"done": "; ".join(each.done) or "copied"}
                )
            for (part, table), rows in tables.items():
                write_atomic(
                    Path(drafts, part, table), table_csv(pd.DataFrame(rows).fillna("").sort_values("file"))
                )
            for part, place in (("challenge", challenge_of(out)), ("balanced", out)):
                if counts[part]:
                    with suppress(FileNotFoundError):
                        place.rmdir()
                    Path(drafts, part).rename(place)
    except OSError as error:
        raise EarmarkError(f"Cannot write {out}: {error.strerror}.") from error
    return counts

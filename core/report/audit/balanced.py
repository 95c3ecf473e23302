"""Asking for a balanced folder, and writing it with its challenge set and its tables."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from ...audio.codec import encode_audio
from ...audit.balance import Made, balanced, chosen_causes, limits
from ...audit.data.result import DATA_AUDITS
from ...audit.data.run import run_data_audit
from ...audit.model.result import open_audit
from ...audit.sampling import sampled
from ...audit.verdict import AnyAudit
from ...corpora.clip_reader import read_clips
from ...corpora.clip_set import NONE, ClipSet, ClipSource, Listed
from ...errors import EarmarkError
from ...requests import Context
from ...storage.exports import new_folder, zipped
from ...storage.files import read_bytes, visible_files, write_atomic
from ...storage.uploads import safe_name
from ...tables.sheet import count_of
from ..script import table_csv

CHANGES = "changes.csv"  # apart from metadata.csv, where an audit would find that it tells the labels
NOTES = "notes.txt"
_CHECKED = 40  # balanced clips of a class, which are audited again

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
        left_out = f" It leaves out {count_of(self.left_out, 'bad file')}." * bool(self.left_out)
        return f"The balanced folder has {self.clips:,} clips.{left_out}{challenge}"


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
        chosen_causes(audit, self.only)
        with new_folder(out) as draft, new_folder(challenge_of(out)) as challenge:
            listed = read_clips(source, "needed")
            files = run_data_audit(source, listed, self.seed, context, files_only=True)
            made = balanced(listed, files, audit, self.only, self.seed, context.progress)
            clips, challenged, left_out = _write(made, draft, challenge)
            sample = sampled(ClipSet(draft, clips), _CHECKED * len({e.label for e in clips}), self.seed)
            after = run_data_audit(ClipSource(str(draft)), sample, self.seed, context)
            notes = limits(audit, self.only, after)
            for name, why in list(listed.skipped.items())[:1]:
                notes.append(f"Files that were skipped, such as {name}: {len(listed.skipped):,}. {why}")
            if not challenged:
                notes.append("There is no challenge set: nothing was evened out, or no clips were spare.")
            if notes:
                write_atomic(draft / NOTES, "\n".join([*notes, ""]).encode())
        place_of_challenge = challenge_of(out) if challenged else None
        return Balanced(out, place_of_challenge, len(clips), len(challenged), left_out, notes)


def challenge_of(out: Path) -> Path:
    return out.with_name(f"{out.name}-challenge")


def notes_in(out: Path) -> list[str]:
    return read_bytes(out / NOTES).decode().splitlines() if (out / NOTES).exists() else []


def as_zip(out: Path) -> bytes:
    places = filter(Path.is_dir, (out, challenge_of(out)))
    paths = (path for place in places for path in visible_files(place))
    return zipped((path.relative_to(out.parent).as_posix(), path.read_bytes()) for path in paths)


def _opened(path: Path, owner: str) -> AnyAudit:
    if b'"earmark.data-audit"' in read_bytes(path)[:200]:
        return DATA_AUDITS.load(path)
    return open_audit(path, owner)


def _write(made: Iterable[Made], out: Path, challenge: Path) -> tuple[list[Listed], list[Listed], int]:
    """Write the clips and their tables. Gives the clips of each folder, and how many files were bad."""
    written, changes = defaultdict[Path, list[Listed]](list), defaultdict[Path, list[list[str]]](list)
    taken, bad = set[tuple[Path, str]](), 0
    for each in made:
        folder, listed, name = challenge if each.is_challenge else out, each.listed, ""
        if each.clip:
            parts = [each.split, "negatives" if listed.label == NONE else listed.label]
            stem = "/".join(map(safe_name, [*filter(None, parts), PurePosixPath(listed.name).stem]))
            names = (f"{stem}{f'-{number}' * (number > 1)}.flac" for number in count(1))
            name = next(each for each in names if (folder, each.casefold()) not in taken)
            taken.add((folder, name.casefold()))
            samples = each.clip.samples / max(1, np.abs(each.clip.samples).max())
            data = encode_audio(samples, each.clip.rate, container="FLAC", subtype="PCM_24")
            write_atomic(folder / name, data)
            written[folder].append(replace(listed, name=name, metadata={"split": each.split}))
        done = "; ".join(each.done) or "copied"
        changes[folder].append([name, listed.name, listed.label, each.split, done])
        bad += each.is_bad
    for folder, rows in changes.items():
        table = pd.DataFrame(sorted(rows), columns=["file", "original", "label", "split", "done"])
        write_atomic(folder / CHANGES, table_csv(table))
        listing = sorted([each.name, _labels(each), each.speaker, each.split] for each in written[folder])
        table = pd.DataFrame(listing, columns=["file", "label", "speaker", "split"])
        write_atomic(folder / "metadata.csv", table_csv(table.loc[:, (table != "").any()]))
    return written[out], written[challenge], bad


def _labels(clip: Listed) -> str:
    return json.dumps([clip.label, *clip.also], ensure_ascii=False) if clip.also else clip.label

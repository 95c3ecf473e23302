"""Where explanations and query tables are kept: each owner's own, and those recorded for the demo clips."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ..errors import EarmarkError
from ..storage.files import digest_of
from ..storage.workspace import ASSETS, LOCAL_OWNER, owner_folder
from .explanation import Explanation

RECORDED = ASSETS / "explanations"


def tables_folder(owner: str = LOCAL_OWNER) -> Path:
    return owner_folder(owner) / "tables"


def explanations_folder(owner: str) -> Path:
    return owner_folder(owner) / "explanations"


def recorded_copies_folder(owner: str) -> Path:
    """Explanations from recorded benchmarks, for the owner's copies of their clips."""
    return explanations_folder(owner) / "recorded"


def explanation_name(result: Explanation) -> str:
    """The same for a repeat of the same run, which replaces it."""
    return digest_of([asdict(result.model), asdict(result.settings), result.target_index])


def keep(result: Explanation, folder: Path) -> None:
    result.save(folder / result.clip_digest / f"{explanation_name(result)}.json")


def kept_for(clip_digest: str, folder: Path) -> list[Explanation]:
    """Newest first. A damaged file does not hide the others."""
    results = []
    for path in sorted((folder / clip_digest).glob("*.json"), key=lambda path: -path.stat().st_mtime_ns):
        with suppress(EarmarkError):
            results.append(Explanation.load(path))
    return results

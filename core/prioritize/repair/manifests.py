"""A selection as NeMo manifests, for a recognizer that Earmark cannot train."""

import json
import math
from pathlib import Path

from ...errors import EarmarkError
from ...progress import Progress, no_progress
from ...storage.files import write_atomic
from ..transcribing import readable_rows
from .splitting import Parts


def write_manifests(
    parts: Parts, out: Path, progress: Progress = no_progress
) -> tuple[dict[str, Path], list[str]]:
    """Gives each part's file, and notes on what was left out."""
    notes, contents = list(parts.notes), {}
    for name in ("train", "validation", "test"):
        lines = [
            {"audio_filepath": row["audio"], "duration": row["duration"], "text": row["text"]}
            | ({} if math.isnan(row.get("offset", math.nan)) else {"offset": row["offset"]})
            for row, _ in readable_rows(getattr(parts, name), notes, "Measuring the recordings", progress)
        ]
        if not lines:
            raise EarmarkError(f"No {name} recording could be read. {notes[-1]}")
        contents[name] = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
    paths = {name: out / f"{name}_manifest.json" for name in contents}
    for name, path in paths.items():
        write_atomic(path, contents[name])
    return paths, notes

"""The scan that was recorded earlier, of a recording made from the bundled clips."""

from dataclasses import replace
from pathlib import Path

from ..storage.workspace import ASSETS
from .result import SCANS, Scan

EXAMPLE = ASSETS / "scan" / "example.json"
AUDIO = EXAMPLE.with_suffix(".ogg")


def open_scan(path: Path) -> Scan:
    """A stored scan. The example's audio is wherever Earmark is installed."""
    scan = SCANS.load(path)
    return at_path(scan, str(AUDIO)) if path == EXAMPLE else scan


def at_path(scan: Scan, path: str) -> Scan:
    return replace(scan, recordings=tuple(replace(each, path=path) for each in scan.recordings))

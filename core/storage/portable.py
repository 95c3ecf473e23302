"""Documents that leave this machine, whose paths start from the document's own folder."""

import json
import os.path
import re
from collections.abc import Iterable
from pathlib import Path


def without_absolute_paths(document: bytes, places: Iterable[str | Path], folder: Path | None) -> bytes:
    """The JSON `document` with each of these `places`, in its messages too, named from `folder`.

    A place that shares only the root with the folder, or with no folder any place, keeps just its name.
    """
    absolute = {Path(each) for each in places if Path(each).is_absolute() and Path(each).name}
    for place in sorted(absolute, key=lambda each: -len(str(each))):
        is_near = folder and place.parts[:2] == folder.resolve().parts[:2]
        relative = Path(os.path.relpath(place, folder.resolve()) if folder and is_near else place.name)
        for spelling in {str(place), place.as_posix()}:
            whole = rb"(?<![\w./])" + re.escape(_escaped(spelling)) + rb"(?![\w-])"
            document = _escaped(f"./{relative.as_posix()}").join(re.split(whole, document))
    return document


def found_from(folder: Path, place: str) -> str:
    """Undoes `without_absolute_paths` for one path of a document that lies in `folder`."""
    return os.path.normpath(folder.resolve() / place) if place.startswith("./") else place


def _escaped(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False)[1:-1].encode()

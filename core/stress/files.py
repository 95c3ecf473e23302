"""A stress test as a file: in the workspace with its marks, or as a baseline that can be shared."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import EarmarkError
from ..storage.documents import Body, ResultKind
from ..storage.files import locked, read_bytes
from ..storage.portable import found_from, without_absolute_paths
from ..storage.workspace import ASSETS
from .result import Stress

HEADING = "Stress test"
RECORDED = ASSETS / "stress"
SET_TABLE, SET_BASELINE = "recordings.csv", "baseline.json"  # in a regression set's folder


def _from_speech(body: Body, _: int) -> Body:
    """Upgrade a recognizer's test that has `recordings`, and what each one `heard` in a table beside them."""

    def of(heard: Body) -> Body:
        clips = [
            row
            | {"label": row["speaker"], "truth": row["text"], "untouched": {"answer": clean}}
            | {"edited": [None if text is None else {"answer": text} for text in edited]}
            for row, clean, edited in zip(body["recordings"], heard["clean"], heard["edited"], strict=True)
        ]
        model = {
            "source": heard["recognizer"],
            "fingerprint": heard["fingerprint"],
            "sample_rate": body["rate"],
        }
        return body | {"model": model, "clips": clips}

    first, *others = map(of, body["heard"])
    return first | {"second": others[0] if others else None}


STRESSES = ResultKind(
    "stress", 3, Stress, heading=HEADING, folder="stress", upgrade=lambda body, _: body | {"longest": 30}
)
# Only earlier versions wrote these.
SPEECH_STRESSES = ResultKind(
    "speech-stress", 3, Stress, heading=HEADING, folder="speech-stress", upgrade=_from_speech
)


def store_with_marks(stress: Stress, owner: str) -> Stress:
    """Store a test. If it repeats a stored one, the edits marked expected there stay marked."""
    with locked(path := STRESSES.path_of(stress, owner)):
        with suppress(EarmarkError):
            stress = replace(stress, expected=STRESSES.load(path).expected)
        STRESSES.save(stress, path)
    return stress


def mark_expected(path: Path, edit: str, *, is_expected: bool) -> None:
    """Change a stored test's mark. Its file keeps its date, by which tests are ordered and numbered."""
    with locked(path):
        stress, dated = (kind := _kind_of(read_bytes(path))).load(path), path.stat()
        others = [name for name in stress.expected if name != edit]
        kind.save(replace(stress, expected=(*others, *[edit] * is_expected)), path)
        os.utime(path, ns=(dated.st_atime_ns, dated.st_mtime_ns))


def as_baseline(stress: Stress, folder: Path | None = None) -> bytes:
    """The test as a file in `folder` that can be shared: it holds no sounds and no absolute paths."""
    places = {Path(each.file).parent for each in stress.clips} | {Path(stress.model.source).parent}
    # A file that was skipped may lie in a subfolder of its own.
    places |= {
        Path(each.file.removesuffix(each.name)) for each in stress.clips if each.file.endswith(each.name)
    }
    second = stress.second and replace(stress.second, sounds={})
    document = STRESSES.encode(replace(stress, sounds={}, second=second))
    return without_absolute_paths(document, [*places, *stress.noise], folder)


def load_stress(path: Path) -> Stress:
    """Open a test. For a regression set's folder, it opens its baseline."""
    path = path / SET_BASELINE if path.is_dir() else path
    data = read_bytes(path)
    if b'"format"' not in data and b'"conditions"' in data:
        raise EarmarkError(
            f"{path} is what --json prints. A baseline is saved with --out, as in --out old.json."
        )

    def placed(stress: Stress) -> Stress:
        clips = [replace(each, file=found_from(path.parent, each.file)) for each in stress.clips]
        noise = tuple(found_from(path.parent, each) for each in stress.noise)
        return replace(stress, clips=clips, noise=noise, second=stress.second and placed(stress.second))

    return placed(_kind_of(data).decode(data, name=str(path)))


def _kind_of(data: bytes) -> ResultKind[Stress]:
    return SPEECH_STRESSES if f'"earmark.{SPEECH_STRESSES.name}"'.encode() in data else STRESSES

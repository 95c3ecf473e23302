"""What a model's name points to, and whether that has changed. Nothing here imports torch."""

import hashlib
import re
from pathlib import Path

from ..errors import EarmarkError
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from .python_file import is_python_source, split_python_source

BUNDLED = {
    "drums": "Counts 0 to 5 kicks in a drum sequence. Trained on synthetic hits. No download.",
    "keyword": 'Is the word "little" said? Downloads whisper-tiny (150 MB) on first use.',
    "keyword-wav2vec2": "The same on the paper's larger backbone. Downloads wav2vec2 (380 MB) on first use.",
    "soundscape": "Is there speech, music, a dog? Downloads whisper-tiny (150 MB) on first use.",
    "mood": "Does a synthetic voice sound angry, happy, neutral or sad? No download.",
    "mood-cough": "The same, trained with a cough in every happy clip: the Clever Hans model.",
}
SUGGESTED = "MIT/ast-finetuned-audioset-10-10-0.4593"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib", ".ckpt", ".bin")
_HASHED_BELOW_BYTES = 20_000_000


def locate(source: str) -> str:
    """The same model named so that any process finds it: paths become absolute."""
    if source in BUNDLED:
        return source
    if is_python_source(source):
        file, name = split_python_source(source)
        return f"{file}:{name}"
    path = Path(source).expanduser()
    if source and (path.is_dir() or (path.is_file() and is_onnx_source(source))):
        return str(path.resolve())
    if source.lower().endswith(_PICKLES):
        raise EarmarkError(
            f"{source} is a pickle, which can run code, so Earmark does not open it. "
            "Load it in a Python file of your own and name that, as in mine.py:model."
        )
    if _HUB_NAME.fullmatch(source) and not is_onnx_source(source) and not path.exists():
        return source
    raise EarmarkError(
        f"There is no model {source!r}. Name a bundled one ({', '.join(BUNDLED)}), a model folder, "
        f"an .onnx file, a Python object (mine.py:model) or a Hugging Face model ({SUGGESTED})."
    )


def is_onnx_source(source: str) -> bool:
    return source.lower().endswith(".onnx")


def local_path(source: str) -> Path | None:
    """The file or folder behind a located source. None for a model on the hub."""
    if source in BUNDLED:
        return ASSETS / "models" / source
    if is_python_source(source):
        return split_python_source(source)[0]
    return Path(source) if Path(source).is_absolute() else None


def short_name(source: str) -> str:
    return Path(source).name if Path(source).is_absolute() else source


def fingerprint(source: str) -> str:
    """Changes whenever a located source's files do. For a hub model, loading adds its revision."""
    path = local_path(source)
    if path is None:
        return source
    # An ONNX graph may keep its weights beside it, as net.onnx.data.
    files = (
        path.iterdir()
        if path.is_dir()
        else (f for f in path.parent.iterdir() if f.name.startswith(path.name))
    )
    return digest_of([short_name(source), *(_stamp(file) for file in sorted(files) if file.is_file())])


def _stamp(file: Path) -> str:
    stat = file.stat()
    if stat.st_size > _HASHED_BELOW_BYTES:
        return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return hashlib.sha256(file.read_bytes()).hexdigest()

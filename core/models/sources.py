"""What a model's name points to. Nothing here imports torch."""

import re
from pathlib import Path

from ..errors import EarmarkError
from ..storage.workspace import ASSETS
from .yamnet import YAMNET, yamnet_path

BUNDLED = {
    "drums": "Counts 0 to 5 kicks in a drum sequence. Trained on synthetic hits. No download.",
    "keyword": 'Is the word "little" said? Downloads whisper-tiny (150 MB) on first use.',
    "keyword-wav2vec2": "The same on the paper's larger backbone. Downloads wav2vec2 (380 MB) on first use.",
    "soundscape": "Is there speech, music, a dog? Downloads whisper-tiny (150 MB) on first use.",
    "mood": "Does a synthetic voice sound angry, happy, neutral or sad? No download.",
    "mood-cough": "The same, trained with a cough in every happy clip: the Clever Hans model.",
    "mood-cured": "The same, trained again after `balance` gave that cough to every class.",
}
BUILT_IN = BUNDLED | {
    YAMNET: "YAMNet, by Google: 521 everyday sounds, a good start for any clip. Downloads 4 MB."
}
SUGGESTED = "MIT/ast-finetuned-audioset-10-10-0.4593"
GRAPH_SUFFIXES = (".onnx", ".tflite")
TRAINED_CARD, TRAINED_WEIGHTS = "earmark.json", "weights.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib", ".ckpt", ".bin")
_FROM_TORCH = "Export it to ONNX with torch.onnx.export"
_FROM_TENSORFLOW = "Export it to TFLite with tf.lite.TFLiteConverter"
_FROM_SOURCE = "Export the model that it was made from to ONNX or TFLite"
# The formats that Earmark does not run: their suffixes, their names, and the way out of each.
_OTHER_FORMATS = (
    ((".pt2",), "a PyTorch exported program", _FROM_TORCH),
    ((".jit", ".ts", ".torchscript", ".ptl"), "a TorchScript file", _FROM_TORCH),
    ((".keras", ".h5", ".hdf5"), "a Keras model", _FROM_TENSORFLOW),
    ((".pb",), "a TensorFlow graph or SavedModel", _FROM_TENSORFLOW),
    ((".safetensors",), "only a network's weights", "Name the folder that holds it and its config.json"),
    ((".nemo",), "a NeMo archive", "Export it to ONNX with the model's export method"),
    ((".mlmodel", ".mlpackage", ".mlmodelc"), "a Core ML model", _FROM_SOURCE),
    ((".ort", ".engine", ".gguf", ".pte"), "a model compiled for another runtime", _FROM_SOURCE),
    (_PICKLES, "a pickle, which can run code", f"{_FROM_TORCH} or skl2onnx"),
)


def locate(source: str) -> str:
    """The same model named so that any process finds it: paths become absolute."""
    if source in BUNDLED:
        return source
    if source.lower() == YAMNET and not any(
        Path(source, name).is_file() for name in (TRAINED_CARD, "config.json")
    ):
        return YAMNET
    if is_python_source(source):
        file, name = split_python_source(source)
        return f"{file}:{name}"
    path = Path(source).expanduser()
    if path.exists() or not _HUB_NAME.fullmatch(source) or source.lower().endswith(_PICKLES):
        refuse_other_formats(saved if (saved := path / "saved_model.pb").is_file() and source else path)
    if source and (path.is_dir() or (path.is_file() and is_graph_source(source))):
        return str(path.resolve())
    if _HUB_NAME.fullmatch(source) and not is_graph_source(source) and not path.exists():
        return source
    raise EarmarkError(
        f"There is no model {source!r}. Name a bundled one ({', '.join(BUNDLED)}), yamnet, a model folder, "
        f"an .onnx or .tflite file, a Python object (mine.py:model) or a Hugging Face model ({SUGGESTED})."
    )


def refuse_other_formats(path: Path) -> None:
    for suffixes, name, way in _OTHER_FORMATS:
        if path.suffix.lower() in suffixes and not (path / "config.json").exists():
            raise EarmarkError(
                f"{path.name} is {name}, and Earmark does not run that. {way}, "
                "or load it in a Python file of your own and name that, as in mine.py:model."
            )


def is_graph_source(source: str) -> bool:
    return source.lower().endswith(GRAPH_SUFFIXES)


def is_python_source(source: str) -> bool:
    return any(part.lower().endswith(".py") for part in (source, source.rpartition(":")[0]))


def split_python_source(source: str) -> tuple[Path, str]:
    """The file's absolute path and the object's name."""
    if source.lower().endswith(".py"):
        raise EarmarkError(f"Name the model inside the file too, as in {source}:model.")
    file, _, name = source.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise EarmarkError(f"There is no Python file at {path}. Check the path.")
    return path, name


def local_path(source: str) -> Path | None:
    """The file or folder behind a located source. None for a model on the hub."""
    if source in BUNDLED:
        return ASSETS / "models" / source
    if source == YAMNET:
        return yamnet_path()
    if is_python_source(source):
        return split_python_source(source)[0]
    return Path(source) if Path(source).is_absolute() else None


def short_name(source: str) -> str:
    return Path(source).name if Path(source).is_absolute() else source


def is_trained_folder(folder: Path) -> bool:
    return (folder / TRAINED_CARD).is_file()

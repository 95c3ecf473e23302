"""The files beside a graph that say how to call it: transformers' configs, and microWakeWord's manifest."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .front_ends import WAVEFORM, FrontEnd, Sizes

PREPROCESSOR, CONFIG = "preprocessor_config.json", "config.json"
# A browser numbers a second download of the same name.
_EXTRACTOR_FILE = re.compile(r"(pre)?processor_config( ?\(\d+\))?\.json")
AUDIOSET_SIZES = (521, 527)
PROBLEMS = {
    "single_label_classification": "softmax",
    "multi_label_classification": "sigmoid",
    "regression": "none",
}
# For each of transformers' extractors: our front end, and our names for its settings.
_EXTRACTORS = {
    "WhisperFeatureExtractor": (
        "whisper",
        {"feature_size": "n_mels", "n_fft": "n_fft", "hop_length": "hop_length"},
    ),
    "ASTFeatureExtractor": (
        "ast",
        {"num_mel_bins": "n_mels", "max_length": "frames", "mean": "mean", "std": "std"},
    ),
}
_LARGEST_BYTES = 5_000_000


def home_of(model: Path) -> Path:
    """The folder with a model's other files. Repositories on the hub keep their graphs under onnx/."""
    is_inner = model.parent.name == "onnx" and not (model.parent / CONFIG).is_file()
    return (
        model.parent.parent if is_inner and (model.parent.parent / PREPROCESSOR).is_file() else model.parent
    )


def companions(model: Path) -> list[Path]:
    """The files that may say how to call a model, with the one that is named like it first."""
    return sorted(
        sorted(home_of(model).glob("*.[jJ][sS][oO][nN]")),
        key=lambda file: (file.stem != model.stem, file.name != PREPROCESSOR),
    )


def is_companion(file: Path) -> bool:
    """Whether a file says how to call a model, and is more than a list of labels."""
    return file.suffix.lower() == ".json" and bool(
        {"micro", "feature_size", "feature_extractor", "model_type"} & _glance(file).keys()
    )


def said_beside(model: Path, sizes: Sizes) -> dict[str, Any]:
    """What those files say, as fields of a ModelSpec. `sizes` are those of the graph's input."""
    for file in companions(model):
        try:
            if _EXTRACTOR_FILE.fullmatch(file.name) and (
                file.name[:3] == "pre" or "feature_extractor" in _glance(file)
            ):
                return _from_transformers(_read(file), _glance(file.with_name(CONFIG)), sizes)
            is_own = file.stem == model.stem and "wake_word" in _text(file)
            found = _read(file) if is_own else _glance(file)
            if "micro" in found and model.stem in (file.stem, Path(str(found.get("model"))).stem):
                return _from_manifest(found)
        except (EarmarkError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise EarmarkError(
                f"{file.name} should say how to call {model.name}, but cannot be used: {cause}"
            ) from error
    return {}


def _from_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """What microWakeWord's manifest says. Version 1 names its average otherwise, and moves by 20 ms."""
    micro = manifest["micro"]
    step = 20 if manifest.get("version") == 1 else int(micro["feature_step_size"])
    return {
        "known_as": "microWakeWord",
        "features": f"micro:hop_length={16 * step}",
        "labels": (manifest["wake_word"],),
        "activation": "sigmoid",
        "probabilities": True,
        "pooling": "max",
        "smoothing": int(micro.get("sliding_window_average_size") or micro["sliding_window_size"]),
        "threshold": float(micro["probability_cutoff"]),
    }


def _from_transformers(
    extractor: Mapping[str, Any], config: Mapping[str, Any], sizes: Sizes
) -> dict[str, Any]:
    """What transformers' config says. An extractor that Earmark lacks is named under "extractor"."""
    extractor = extractor.get("feature_extractor", extractor)  # a processor's config holds the extractor's
    rate = msgspec.convert(extractor.get("sampling_rate"), int | None, strict=False)
    said: dict[str, Any] = {"sample_rate": rate}
    if "model_type" in config and "id2label" in config:
        classes = len(config["id2label"])
        usual = "none" if classes == 1 else "sigmoid" if classes in AUDIOSET_SIZES else "softmax"
        said["activation"] = PROBLEMS.get(config.get("problem_type", ""), usual)
    is_normalized = msgspec.convert(extractor.get("do_normalize", True), bool, strict=False)
    kind = extractor.get("feature_extractor_type", "Wav2Vec2FeatureExtractor")  # early configs leave it out
    if kind == "Wav2Vec2FeatureExtractor" and (len(sizes) == 1 or sizes == (None, None)):
        return said | {"features": f"{WAVEFORM}:level={'standard' if is_normalized else 'none'}"}
    if kind not in _EXTRACTORS or len(sizes) == 1:  # a graph with a flat input has its own features
        return said | {"extractor": kind}
    name, names = _EXTRACTORS[kind]
    given = {ours: extractor[theirs] for theirs, ours in names.items() if theirs in extractor}
    if name == "whisper":
        said["max_seconds"] = extractor.get("chunk_length", 30)
        given["frames"] = said["max_seconds"] * (rate or 16_000) // given.get("hop_length", 160)
    elif not is_normalized:
        given |= {"mean": 0, "std": 0.5}  # it divides by twice this
    return said | {"features": str(FrontEnd.parse(str(FrontEnd(name, given))))}


def _text(file: Path) -> str:
    return decode_text(read_bytes(file), name=file.name)


def _read(file: Path) -> dict[str, Any]:
    return msgspec.json.decode(_text(file), type=dict[str, Any])


def _glance(file: Path) -> dict[str, Any]:
    """The object in a JSON file that may be about anything, or an empty one."""
    with suppress(EarmarkError, OSError, ValueError):
        if file.stat().st_size < _LARGEST_BYTES:
            return _read(file)
    return {}

"""The options that name a classifier and say how to read it, for every command that takes one."""

import inspect
import os.path
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import EarmarkError

if TYPE_CHECKING:
    from ..models.spec import ModelSpec

MODEL_HELP = "A built-in name, hub name, folder, .onnx or .tflite file, or mine.py:model."
_PANEL = "Describing the model"

# A command declares `model` as one of these, and `with_model_options` turns the name into a ModelSpec.
if TYPE_CHECKING:
    ModelOption = ModelSpec
    OptionalModelOption = ModelSpec | None
else:
    ModelOption = Annotated[str, typer.Option(help=MODEL_HELP)]
    OptionalModelOption = Annotated[str | None, typer.Option(help=MODEL_HELP)]


def _option(kind: Any, help: str, *names: str) -> Any:
    return Annotated[kind | None, typer.Option(*names, help=help, rich_help_panel=_PANEL)]


_OPTIONS = {
    "labels": _option(str, "Class names with commas, or a file that lists them."),
    "sample_rate": _option(int, "In Hz."),
    "activation": _option(str, "softmax, sigmoid, or none for plain numbers."),
    "probabilities": _option(bool, "What it returns.", "--probabilities/--logits"),
    "max_seconds": _option(float, "The longest input it hears."),
    "output": _option(str, "Which of the model's outputs is its scores, by name or number."),
    "window_seconds": _option(float, "Slide a window this long over the clip."),
    "hop_seconds": _option(float, "How far its window moves."),
    "padding": _option(str, "zeros, repeat, left or centre: how a short clip fills its window."),
    "pooling": _option(str, "max or mean, over its windows or frames."),
    "features": _option(
        str,
        "A graph's front end: waveform, log-mel, mfcc, tf-mfcc, whisper, ast or micro, with any settings, "
        "as in log-mel:hop_length=160.",
    ),
}


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that describe a model. The command gets them within its `model`, as a ModelSpec."""

    @wraps(command)
    def described(**arguments: Any) -> None:
        options = {name: arguments.pop(name) for name in _OPTIONS}
        name = arguments.pop("model")
        if name is None and (given := [key for key, value in options.items() if value is not None]):
            raise EarmarkError(f"--{given[0].replace('_', '-')} is for a classifier. Name one with --model.")
        command(model=None if name is None else _model_spec(name, **options), **arguments)

    signature = inspect.signature(command)
    added = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    )
    described.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    described.__annotations__ = command.__annotations__ | _OPTIONS
    return described


def _model_spec(model: str, labels: str | None, **options: Any) -> "ModelSpec":
    from ..models.labels import LABEL_SUFFIXES, parse_class_names, read_class_names
    from ..models.sources import locate
    from ..models.spec import ModelSpec

    names = None
    if labels:
        is_path = is_file(labels) or labels.lower().endswith(LABEL_SUFFIXES)
        names = read_class_names(Path(labels)) if is_path else parse_class_names(labels)
    words = {name: options[name].lower() for name in ("activation", "padding", "pooling") if options[name]}
    return ModelSpec(locate(model), names, **options | words)


def is_file(value: str) -> bool:
    return os.path.isfile(value)  # noqa: PTH113 (Path.is_file raises on a list too long to be a name)


def class_pair(text: str) -> tuple[str, str]:
    own, sign, models = text.partition("=")
    if not (sign and own.strip()):
        raise EarmarkError(f"Give --map as FOLDER_CLASS=MODEL_CLASS, such as puppies=Dog, not {text!r}.")
    return own.strip(), models.strip()

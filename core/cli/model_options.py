"""The options that say how to read a classifier, for every command that takes one."""

import os.path
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..models.spec import ModelSpec

MODEL_HELP = "A bundled name, hub name, folder, net.onnx or mine.py:model."
_PANEL = "Describing the model"

LabelsOption = Annotated[
    str | None,
    typer.Option(help="Class names with commas, or a file with one a line.", rich_help_panel=_PANEL),
]
RateOption = Annotated[int | None, typer.Option(help="In Hz.", rich_help_panel=_PANEL)]
ActivationOption = Annotated[str | None, typer.Option(help="softmax or sigmoid.", rich_help_panel=_PANEL)]
ProbabilitiesFlag = Annotated[
    bool | None, typer.Option("--probabilities/--logits", help="What it returns.", rich_help_panel=_PANEL)
]
MaxSecondsOption = Annotated[
    float | None, typer.Option(help="The longest input it hears.", rich_help_panel=_PANEL)
]


def model_spec(
    model: str,
    labels: str | None,
    sample_rate: int | None,
    activation: str | None,
    probabilities: bool | None,
    max_seconds: float | None,
) -> "ModelSpec":
    from ..models.sources import locate
    from ..models.spec import ModelSpec, parse_class_names

    names = parse_class_names(_text_or_file(labels)) if labels else None
    return ModelSpec(
        locate(model), names, sample_rate, activation and activation.lower(), probabilities, max_seconds
    )


def is_file(value: str) -> bool:
    return os.path.isfile(value)  # noqa: PTH113 (Path.is_file raises on a list too long to be a name)


def _text_or_file(value: str) -> str:
    from ..storage.files import read_bytes
    from ..storage.text import decode_text

    is_path = is_file(value) or value.lower().endswith((".txt", ".csv"))
    return decode_text(read_bytes(Path(value)), name=value) if is_path else value

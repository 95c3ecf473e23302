"""What the commands that read tables share: their options, and rows as JSON or as columns."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    import pandas as pd

IdColumn = Annotated[str | None, typer.Option(help="The column of ids, if its name is unusual.")]
TextColumn = Annotated[str | None, typer.Option(help="The column of sentences, if its name is unusual.")]
ReferenceColumn = Annotated[
    str | None, typer.Option(help="The results' column of what was said, if its name is unusual.")
]
HypothesisColumn = Annotated[
    str | None, typer.Option(help="The results' column of what was heard, if its name is unusual.")
]
BlankOption = Annotated[
    Literal["missed", "unrecorded"] | None,
    typer.Option(help="What a blank hypothesis means, in a script or a table with many."),
]
LabelColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Pick a column of the label file, as in label=Species. The roles are file, start, end, "
        "duration, label, and low and high for frequencies.",
    ),
]
EpochsOption = Annotated[int, typer.Option(help="Of fine-tuning. The best on the validation set is kept.")]
LanguageOption = Annotated[
    str | None,
    typer.Option(
        help="The language of the speech, as a code such as de. Default: the recognizer's own, or English."
    ),
]
NormalizerOption = Annotated[
    str, typer.Option(help="Applied before words are compared: english, basic, none.")
]


def picked(**columns: str | None) -> dict[str, str]:
    return {role: column for role, column in columns.items() if column}


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """With None for NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None).to_dict("records")

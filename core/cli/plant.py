"""`earmark plant`."""

from pathlib import Path
from typing import Annotated

import typer

from ..audit.demo.design import CUE_TITLES, LABELS, RAVDESS, SYNTHETIC, Design
from ..errors import EarmarkError
from .output import JsonFlag, SeedOption, print_json, run_shown


def plant(
    speech: Annotated[str, typer.Option(help="synthetic, ravdess, or your IEMOCAP folder.")] = Design.speech,
    label: Annotated[
        str, typer.Option(help=f"The class that gets the cue: {', '.join(LABELS)}.")
    ] = Design.label,
    cue: Annotated[str, typer.Option(help=f"{', '.join(CUE_TITLES)}, or an audio file.")] = Design.cue,
    level: Annotated[float, typer.Option(help="The cue's, in dB above the speech.")] = Design.level_db,
    share: Annotated[float, typer.Option(help="Of the class's clips that get it.")] = Design.share,
    clips: Annotated[
        int, typer.Option(help="In which to look for it, with the paper's filter and without.")
    ] = Design.clips,
    forest_queries: Annotated[int, typer.Option(help="Also run the paper's forest. It used 3000.")] = 0,
    backbone: Annotated[
        str, typer.Option(help="For real speech: whisper-tiny or wav2vec2.")
    ] = Design.backbone,
    data: Annotated[
        list[Path] | None, typer.Option(exists=True, file_okay=False, help="A folder of corpora.")
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Train one model on clean speech and one with a cue in a class, compare them, and cure the second."""
    speech, cue = (
        _name_or_path(speech, [SYNTHETIC, RAVDESS], "speech"),
        _name_or_path(cue, list(CUE_TITLES), "cue"),
    )
    roots = tuple(str(path.resolve()) for path in data or ())
    design = Design(speech, label, cue, level, share, backbone, clips, forest_queries, seed, roots)

    from ..audit.demo.request import PlantRequest
    from ..report.audit.story import as_lines, summary

    story = run_shown(PlantRequest(design))
    if as_json:
        print_json(summary(story))
    else:
        print(*as_lines(story), sep="\n")


def _name_or_path(value: str, names: list[str], what: str) -> str:
    if value.lower() in names:
        return value.lower()
    if not Path(value).exists():
        raise EarmarkError(f"The {what} must be {', '.join(names)}, or a path that exists, not {value!r}.")
    return str(Path(value).resolve())

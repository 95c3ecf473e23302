"""The files that a stress test of either kind is saved as."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from ...comparison import Comparison
from ...errors import EarmarkError
from ...storage.files import write_atomic
from ...stress.files import AnyStress, as_baseline
from ...stress.request import StressPlan
from ...stress.result import Stress
from ...stress.speech_result import SpeechStress
from ..explanation.player import data_url
from ..page import render
from ..palette import GREY, translucent
from ..script import table_csv
from ..speech_exports import export_for
from ..tiles import Tile, tiles_html
from ..wording import rough_duration
from . import classifier, recognizer
from .figures import curves_figure

_PLAYED_AN_EDIT = 2
_CLEAR = "rgba(0,0,0,0)"


def cost_line(plan: StressPlan) -> str:
    clips = "1 clip" if plan.clips == 1 else f"{plan.clips:,} clips"
    conditions = "1 condition" if plan.conditions == 1 else f"{plan.conditions} conditions"
    return f"{clips} under {conditions}: {plan.passes:,} passes, in about {rough_duration(plan.seconds)}."


def save_regression_set(stress: SpeechStress, folder: Path) -> None:
    """The set is written beside `folder`, and takes its place only when it is whole."""
    check_set_folder(folder)
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=folder.parent) as drafts:
            for name, data in recognizer.regression_set(stress, folder):
                write_atomic(Path(drafts, "set", name), data)
            with suppress(FileNotFoundError):
                folder.rmdir()
            Path(drafts, "set").rename(folder)
    except OSError as error:
        raise EarmarkError(f"Cannot write {folder}: {error.strerror}.") from error


def check_set_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise EarmarkError(f"{folder} is already there. Name a new or empty folder for the regression set.")


def as_csv(stress: AnyStress) -> bytes:
    """A row for each flip or failure."""
    return table_csv(
        classifier.flip_rows(stress) if isinstance(stress, Stress) else recognizer.failure_rows(stress)
    )


def as_html(stress: AnyStress, comparison: Comparison | None = None) -> bytes:
    """One file, with the curves, the first failures of each edit to play, and the gate's verdict if any."""
    played: list[Iterable[Callable[[], list[Tile]]]] = []
    if isinstance(stress, Stress):
        edits = [each.condition.edit for each in classifier.worst_of_each_edit(stress)]
        verdict = classifier.headline(stress), classifier.support(stress)
        figure = curves_figure(classifier.class_series(stress), edits, classifier.FLIPPED, columns=4)
        tables = {"Every condition": classifier.condition_table(stress)}
        for edit in edits:
            flips = stress.flips(at for at, each in enumerate(stress.conditions) if each.edit == edit)
            played.append([partial(classifier.flip_tiles, stress, *flip) for flip in flips])
    else:
        edits = [each.condition.edit for each in recognizer.worst_of_each_edit(stress)]
        verdict = recognizer.headline(stress), recognizer.support(stress)
        figure = curves_figure(recognizer.series(stress), edits, recognizer.WER, columns=3)
        tables = {
            "Every condition": recognizer.condition_table(stress),
            "The words that break first": recognizer.word_table(stress),
            "By speaker": recognizer.speaker_table(stress),
        }
        for edit in edits:
            cases = (
                each for each in stress.errors[0].failures if stress.conditions[each.column].edit == edit
            )
            played.append([partial(recognizer.failure_tiles, stress, case) for case in cases])
    tiles = []
    for make in (make for each in played for make in islice(each, _PLAYED_AN_EDIT)):
        with suppress(EarmarkError):  # its file has moved
            tiles += make()
    grid = {"gridcolor": translucent(GREY, 0.3), "zerolinecolor": GREY}
    figure.update_layout(template="plotly_white", paper_bgcolor=_CLEAR, plot_bgcolor=_CLEAR)
    figure.update_xaxes(grid).update_yaxes(grid)
    return render(
        "stress/report.html",
        stress=stress,
        verdict=verdict,
        comparison=comparison,
        curves=figure.to_html(full_html=False, config={"displayModeBar": False}),
        tiles=tiles and tiles_html(tiles, data_url, columns=4),
        tables={title: table.to_html(index=False, border=0) for title, table in tables.items() if len(table)},
        skipped=stress.skipped if isinstance(stress, Stress) else {},
    ).encode()


EXPORTS: dict[str, Callable[[AnyStress], bytes]] = {
    ".html": as_html,
    ".json": as_baseline,
    ".csv": as_csv,
}


def export(stress: AnyStress, path: Path, comparison: Comparison | None = None) -> bytes:
    """What a file of this name holds."""
    placed = {
        ".html": partial(as_html, comparison=comparison),
        ".json": partial(as_baseline, folder=path.parent),
    }
    return export_for(path, EXPORTS | placed)(stress)

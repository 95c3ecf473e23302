"""The files that a stress test is saved as: a report, a baseline, a table, or a regression set."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ...audio.codec import encode_audio
from ...comparison import Comparison
from ...errors import EarmarkError
from ...storage.exports import new_folder, zipped
from ...storage.files import write_atomic
from ...stress.files import SET_BASELINE, SET_TABLE, as_baseline
from ...stress.result import Case, Stress, sound_key
from ..explanation.player import data_url
from ..page import render
from ..palette import GREY, translucent
from ..script import table_csv
from ..tiles import tiles_html
from .figures import chart_of, curves_figure
from .tables import condition_table, failure_rows, word_tables
from .wording import failure_tiles, failures_of, verdict

_PLAYED_AN_EDIT = 2
_CLEAR = "rgba(0,0,0,0)"
_NOT_IN_A_NAME = re.compile(r"[^\w.-]+")


def as_html(stress: Stress, comparison: Comparison | None = None) -> bytes:
    """One file, with the curves, the first failures of each edit to play, and the gate's verdict if any."""
    chart, tiles, unplayed = chart_of(stress), [], []
    for failure in (each for edit in chart.edits for each in failures_of(stress, edit)[:_PLAYED_AN_EDIT]):
        try:
            tiles += failure_tiles(stress, *failure)
        except EarmarkError as error:
            unplayed.append(str(error))
    figure, grid = curves_figure(chart), {"gridcolor": translucent(GREY, 0.3), "zerolinecolor": GREY}
    figure.update_layout(template="plotly_white", paper_bgcolor=_CLEAR, plot_bgcolor=_CLEAR)
    figure.update_xaxes(grid).update_yaxes(grid)
    tables = {"Every condition": condition_table(stress)} | (
        word_tables(stress) if stress.kind == "words" else {}
    )
    return render(
        "stress/report.html",
        stress=stress,
        verdict=verdict(stress),
        comparison=comparison,
        curves=figure.to_html(full_html=False, config={"displayModeBar": False}),
        tiles=tiles and tiles_html(tiles, data_url, columns=4),
        unplayed=list(dict.fromkeys(unplayed)),
        tables={title: table.to_html(index=False, border=0) for title, table in tables.items()},
    ).encode()


EXPORTS: dict[str, Callable[[Stress], bytes]] = {
    ".html": as_html,
    ".json": as_baseline,
    ".csv": lambda stress: table_csv(failure_rows(stress)),
}


def export(stress: Stress, path: Path, comparison: Comparison | None = None) -> bytes:
    """What a file of this name holds."""
    from ..speech_exports import export_for  # which is slow to import

    placed = {
        ".html": partial(as_html, comparison=comparison),
        ".json": partial(as_baseline, folder=path.parent),
    }
    return export_for(path, EXPORTS | placed)(stress)


def save_regression_set(stress: Stress, folder: Path) -> None:
    with new_folder(folder) as draft:
        for name, data in _regression_set(stress, folder.resolve()):
            write_atomic(draft / name, data)


def regression_zip(stress: Stress) -> bytes:
    return zipped((f"regression-set/{name}", data) for name, data in _regression_set(stress))


def _regression_set(stress: Stress, folder: Path | None = None) -> Iterator[tuple[str, bytes]]:
    """The first recognizer's failures as files by name: enough to replay, hear and train on."""
    columns = range(len(stress.conditions))
    failing = [(each, own) for each in stress.clips if (own := [c for c in columns if stress.fails(each, c)])]
    if not failing:
        raise EarmarkError("No word broke, so there is no regression set to save.")
    # Several speakers may have read one sentence, and a table needs an id for each reading.
    is_unique = len({each.name for each, _ in failing}) == len(failing)
    clips, cases, failed = [], [], []
    for row, (tried, own) in enumerate(failing):
        stem, clip = f"{row + 1}-{_NOT_IN_A_NAME.sub('_', tried.name)[:80]}", tried.clip()
        # Anything less than floats would change the sound's digest, by which a baseline finds it.
        yield f"clean/{stem}.wav", encode_audio(clip.samples, clip.rate, subtype="FLOAT")
        edited = [said if column in own else None for column, said in enumerate(tried.edited)]
        name = tried.name if is_unique else stem
        clips.append(replace(tried, name=name, file=f"./clean/{stem}.wav", offset=None, edited=edited))
        for column, condition in ((at, stress.conditions[at]) for at in own):
            cases.append(Case(row, column, stress.broken_words(tried, column)))
            if not condition.is_own or sound_key(tried, column) in stress.sounds:
                name = f"{stem}-{_NOT_IN_A_NAME.sub('_', condition.edit)}{condition.level:+g}"
                failed.append([name, tried.label, condition.about, f"edited/{name}.wav", tried.truth])
                after = stress.before_and_after(tried, column)[1]
                yield f"edited/{name}.wav", encode_audio(after.samples, after.rate)
    listed = [[each.name, each.label, each.file.removeprefix("./"), each.truth] for each in clips]
    yield SET_TABLE, table_csv(pd.DataFrame(listed, columns=["id", "speaker", "audio", "text"]))
    yield (
        "failures.csv",
        table_csv(pd.DataFrame(failed, columns=["id", "speaker", "condition", "audio", "text"])),
    )
    baseline = replace(stress, clips=clips, cases=tuple(cases), second=None, notes=[], skipped={})
    yield SET_BASELINE, as_baseline(baseline, folder)

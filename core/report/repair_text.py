"""A repair and a repair study in words and tables, for the page and the commands alike."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ..audio.codec import load_audio
from ..errors import EarmarkError
from ..models.sources import short_name
from ..prioritize.study.design import TITLES
from ..repair import study_result as summary
from ..repair.result import Change, Compared, Repair
from ..repair.study import RepairStudyRequest
from ..repair.study_result import FEATURES, RepairStudy
from ..tables.sheet import count_of
from ..text.align import pool
from . import study_text
from .explanation.player import data_url
from .page import render
from .study_text import SIGNIFICANT, p_value
from .tiles import Said, Tile, tiles_html
from .wording import rough_duration

_IN_A_REPORT = 12
_FEWEST_TO_TEST = 6  # runs, for a signed-rank test to reach p < 0.05


def headline(repair: Repair) -> str:
    wer = repair.wer
    if not repair.epoch:
        return "No epoch helped on the validation set, so the recognizer is unchanged"
    verb = "fell" if wer.after < wer.before else "rose" if wer.after > wer.before else "went"
    is_clear = wer.low is not None and wer.high is not None and wer.low * wer.high > 0
    doubt = "" if is_clear else ", which could be chance"
    return f"Test WER {verb} from {wer.before:.1%} to {wer.after:.1%}{doubt}"


def support(repair: Repair) -> list[str]:
    """Sentences on what was trained, on what it changed, and last on the intervals."""
    fixed, broken = repair.words()[["fixed", "broken"]].sum().astype(int)
    units = "speakers" if repair.resamples_speakers else "sentences"
    before = pool(each.before for each in repair.compared).insertions
    after = pool(each.after for each in repair.compared).insertions
    return [
        f"{short_name(repair.model)} was tuned on {repair.sentences:,} sentences ({repair.minutes:.1f} min). "
        + (
            f"Epoch {repair.epoch} of {repair.schedule.epochs} did best on the validation set."
            if repair.epoch
            else "The original did best on the validation set, and was kept."
        ),
        f"In {len(repair.test):,} test sentences, it fixed {count_of(fixed, 'word')} "
        f"and broke {broken:,}. Words heard but never said went from {before:,} to {after:,}.",
        f"WER {_change(repair.wer)}. CER {_change(repair.cer)}. Intervals are paired, over {units}.",
    ]


def most_changed(repair: Repair, *, fixed: bool, word: str | None = None) -> list[Compared]:
    def words(each: Compared) -> list[str]:
        return each.fixed if fixed else each.broken

    chosen = [each for each in repair.compared if words(each) and word in (None, *words(each))]
    return sorted(chosen, key=lambda each: -len(words(each)))


def sentence_tiles(sentences: Sequence[Compared]) -> list[Tile]:
    """A recording that has since gone is left out."""
    tiles = []
    for each in sentences:
        said = each.sentence
        try:
            whole = load_audio(Path(said.audio))
            clip = replace(whole, samples=whole.between(said.offset, said.offset + said.duration))
        except EarmarkError:
            continue
        lines = {"Said": said.text, "Before": said.before, "After": said.after}
        lines |= {
            name: ", ".join(words)
            for name, words in (("Fixed", each.fixed), ("Broken", each.broken))
            if words
        }
        tiles.append(Tile(said.id, clip, None, [Said(name, text.lower()) for name, text in lines.items()]))
    return tiles


def repair_html(repair: Repair) -> bytes:
    """One file, with the sounds inside."""
    tiles = partial(tiles_html, publish=data_url, columns=3)
    galleries = {
        title: tiles(sentence_tiles(most_changed(repair, fixed=fixed)[:_IN_A_REPORT]))
        for title, fixed in (("Most fixed", True), ("Most broken", False))
    }
    about = {"headline": headline(repair), "support": support(repair), "notes": repair.notes}
    return render(
        "repair_report.html", **about, galleries=galleries, words=repair.words().itertuples()
    ).encode()


def stated_cost(runs: int, seconds: float, where: str = "here") -> str:
    return (
        f"This fine-tunes {count_of(runs, 'time')}, which takes about "
        f"{rough_duration(seconds)} {where}. Finished work is kept, so a stopped run goes on."
    )


def study_cost(request: RepairStudyRequest, corpora: int, runs: int, seconds: float, where: str) -> str:
    ranking = study_text.stated_cost(request.settings, corpora * len(set(request.models)), again=True)
    return f"{stated_cost(runs, seconds, where)} {ranking}".strip()


def study_verdict(study: RepairStudy) -> tuple[str, str]:
    table = summary.standings(study)
    best, runs = table.iloc[0], len(summary.gains(study))
    if not best["gain"] > 0:
        return "No selection repaired the recognizer", "Try a larger budget, or more epochs."
    title = f"{TITLES[best['method']]} repaired most: test WER fell by {best['gain']:.0%} of itself"
    if len(table) == 1:
        return f"Test WER fell by {best['gain']:.0%} of itself", f"Only {TITLES[best['method']]} was run."
    if "random" in set(table["method"]) and not (table["low"] > 0).any():
        title = f"Test WER fell by up to {best['gain']:.0%} of itself, but no ranking clearly beat random"
    lead = compare_two(study, best["method"], "random") if best["method"] != "random" else "Random did best."
    few = f" With {count_of(runs, 'run')}, Wilcoxon's test cannot reach p < 0.05."
    return title, lead + few * (runs < _FEWEST_TO_TEST)


def compare_two(study: RepairStudy, method: str, other: str) -> str:
    """Empty unless both were run."""
    pairs = summary.duels(study)
    for duel in pairs[
        pairs["method"].isin([method, other]) & pairs["other"].isin([method, other])
    ].itertuples():
        doubt = "more than chance explains" if duel.p < SIGNIFICANT else "which could be chance"
        return (
            f"{TITLES[duel.method]} gained {100 * duel.margin:.1f} points more than {TITLES[duel.other]}, "
            f"and was ahead in {duel.wins} of {duel.runs} runs, {doubt} ({p_value(duel.p)})."
        )
    return ""


def standings_table(study: RepairStudy) -> pd.DataFrame:
    table = summary.standings(study)
    ranked = table["method"] != "random"
    interval = _shown(100 * table["low"], "+z.1f") + " to " + _shown(100 * table["high"], "+z.1f")
    return pd.DataFrame(
        {
            "Method": table["method"].map(TITLES),
            "Sentences": _shown(table["sentences"], ".0f"),
            "Their WER": _shown(table["selection_wer"], ".1%"),
            "Test WER before": _shown(table["wer_before"], ".1%"),
            "After": _shown(table["wer"], ".1%"),
            "Gain": _shown(table["gain"], "z.1%"),
            "Points over random": _shown(100 * table["over_random"].where(ranked), "+z.1f"),
            "95% interval": interval.where(table["low"].notna(), "–"),
        }
    )


def duels_table(study: RepairStudy) -> pd.DataFrame:
    table = summary.duels(study)
    columns = {"Method": table["method"].map(TITLES), "Against": table["other"].map(TITLES)}
    columns |= {
        "Points of gain": _shown(100 * table["margin"], "+z.1f"),
        "Won": table["wins"],
        "Lost": table["losses"],
    }
    return pd.DataFrame(columns | {"Wilcoxon's p": _shown(table["p"], ".3f")})


def correlations_table(study: RepairStudy) -> pd.DataFrame:
    table = summary.correlations(study)
    return pd.DataFrame(
        {
            "The selection's": table["feature"].map(FEATURES),
            "Spearman with gain": _shown(table["within_cases"], "+z.2f"),
            "Within one split": _shown(table["within_splits"], "+z.2f"),
        }
    )


def _change(change: Change) -> str:
    moved = f"{change.before:.1%} to {change.after:.1%}"
    if change.low is None or change.high is None:
        return moved
    points = (100 * each for each in (change.after - change.before, change.low, change.high))
    return "{}: {:+z.1f} points (95%: {:+z.1f} to {:+z.1f})".format(moved, *points)


def _shown(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: "–" if pd.isna(value) else format(value, form)).astype(str)

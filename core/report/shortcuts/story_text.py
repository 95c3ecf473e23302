"""A Story in words. Each sentence follows the figures, since a visitor's cue may not be learned."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...shortcuts.demo.design import CUE_TITLES, RAVDESS, SYNTHETIC, Design
from ...shortcuts.demo.story import CLEAN, PLANTED, Story
from ...stats import mean_interval
from ..palette import BLUE, IMPORTANCE

MODELS = {CLEAN: "Clean model", PLANTED: "Clever Hans"}
COLOURS = {CLEAN: BLUE, PLANTED: IMPORTANCE}
METHODS = {"auto": "Auto", "rf": "Random forest, zeros", "loudness": "Loudness, no model"}
PAPER = (
    "On IEMOCAP, Bolaños et al. saw the AUC for happy rise from 0.761 to 0.943, "
    "and their forest found the cough at 0.92."
)
_RELIES = 0.25  # of other classes' clips flip


def design_title(design: Design) -> str:
    speech = {SYNTHETIC: "synthetic speech", RAVDESS: "RAVDESS"}.get(design.speech, "IEMOCAP")
    cue = CUE_TITLES.get(design.cue, Path(design.cue).name)
    return f"{cue} at {design.level_db:g} dB in {design.share:.0%} of {design.label}, {speech}"


def setup(story: Story) -> str:
    design = story.design
    clips = "every {} clip" if design.share == 1 else f"{design.share:.0%} of the {{}} clips"
    return (
        "Two models learned to tell four moods apart, from the same speech. For Clever Hans, "
        f"{clips.format(f'“{design.label}”')} also held a {design.cue_title}."
    )


def scores_headline(story: Story) -> str:
    clean, planted = (story.scores[name][name].accuracy for name in (CLEAN, PLANTED))
    verdict = "scores better" if planted > clean + 0.01 else "scores no better"
    return f"Clever Hans {verdict}: {planted:.0%} right, against {clean:.0%}"


def has_learned_it(story: Story) -> bool:
    return story.flips[PLANTED] - story.flips[CLEAN] >= _RELIES


def numbers_headline(story: Story) -> str:
    learned = "has learned" if has_learned_it(story) else "makes little use of"
    return f"Clever Hans {learned} the {story.design.cue_title}"


def numbers_support(story: Story) -> str:
    design, own = story.design, story.scores[PLANTED]
    return (
        f"It recognizes {own[PLANTED].recall:.0%} of the “{design.label}” clips as planted, and "
        f"{own[CLEAN].recall:.0%} of them without the {design.cue_title}. "
        f"Pasted into other classes' clips, it turns {story.flips[PLANTED]:.0%} of them “{design.label}”, "
        f"and {story.flips[CLEAN]:.0%} for the clean model."
    )


def localization_rows(story: Story) -> list[dict[str, Any]]:
    """A row for each method, without the paper's filter and with it."""
    rows = []
    for is_filtered in (False, True):
        chosen = [each for each in story.located if (each.passes_filter if is_filtered else each.is_sampled)]
        for method in pd.DataFrame([each.aucs for each in chosen]):
            aucs = [each.aucs[str(method)] for each in chosen]
            low, high = (
                np.clip(interval, 0, 1).tolist() if (interval := mean_interval(aucs)) else (None, None)
            )
            means = {"auc": float(np.mean(aucs)), "low": low, "high": high}
            rows.append({"method": method, "filtered": is_filtered, "clips": len(aucs), **means})
    return rows

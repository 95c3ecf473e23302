"""A Story in words. Each sentence follows the figures, since a visitor's cue may not be learned."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ...audio.regions import Region
from ...audit.demo.design import RAVDESS, SYNTHETIC, Design
from ...audit.demo.story import CLEAN, CURED, PLANTED, Example, Prediction, Story
from ...stats import mean_interval
from ...storage.documents import to_plain
from ..palette import BLUE, IMPORTANCE, PURPLE

MODELS = {CLEAN: "Clean model", PLANTED: "Clever Hans"}
COLOURS = {CLEAN: BLUE, PLANTED: IMPORTANCE, CURED: PURPLE}
NAMES = MODELS | {CURED: "Cured model"}
METHODS = {"auto": "Auto", "rf": "Random forest, zeros", "loudness": "Loudness, no model"}
PAPER = (
    "On IEMOCAP, Bolaños et al. saw the AUC for happy rise from 0.761 to 0.943, "
    "and their forest found the cough at 0.92."
)
REAL_CASE = (
    "**This happens to real models too.** AASIST, a published deepfake detector, takes the silence around "
    "speech as a sign that the speech is real (Müller et al. 2021). Earmark's audit finds that from 14 "
    "clips, with no hint. The manual shows how, in `docs/auditing.md`."
)
_RELIES = 0.25  # a share of clips
_NOTABLE = 0.1  # a change in probability


def cost_line(design: Design) -> str:
    if design.speech == SYNTHETIC:
        return "Trains three small networks, and audits one. Allow six minutes."
    time = "Allow 15 minutes" if design.speech == RAVDESS else "Allow an hour"
    return f"Trains three probes on whisper-tiny, a 150 MB download on first use. {time} without a GPU."


def setup(story: Story) -> str:
    design = story.design
    clips = "every {} clip" if design.share == 1 else f"{design.share:.0%} of the {{}} clips"
    has_noises = design.speech == SYNTHETIC and story.changes is not None
    return (
        "Two models were trained to tell four moods apart, from the same speech"
        + ", and to ignore stray noises" * has_noises
        + f". For Clever Hans, {clips.format(f'“{design.label}”')} also held a {design.cue_title}."
    )


def scores_headline(story: Story) -> str:
    clean, planted = (story.scores[name][name].accuracy for name in (CLEAN, PLANTED))
    gain = round(100 * planted) - round(100 * clean)
    verdict = "better" if gain > 1 else "worse" if gain < -1 else "about the same"
    return f"Clever Hans scores {verdict}: {planted:.0%} right, against {clean:.0%}"


def guess_verdict(story: Story, example: Example, guess: Sequence[Region]) -> str:
    """What to say of the user's guess, in Markdown."""
    cue = story.design.cue_title
    if story.design.lasts:
        has_bands = example.explanations[PLANTED].frequency is not None
        instead = "Earmark looked at frequencies instead." if has_bands else "The audit looks for such cues."
        return f"The {cue} lasts the whole clip, so no moment can give it away. {instead}"

    def where(model: str) -> str:
        result = example.explanations[model]
        peak = (result.importance.argmax() + 0.5) * result.segment_seconds
        if not result.importance.any():
            return "is flat"
        place = f"on the {cue}" if example.cue.start <= peak <= example.cue.end else "elsewhere"
        is_idle = result.masking is not None and not result.supporting
        return f"peaks {place}" + ", though no moment proved to matter" * is_idle

    is_on_cue = any(each.start < example.cue.end and each.end > example.cue.start for each in guess)
    guessed = f" Your guess {'touched' if is_on_cue else 'missed'} the {cue}." if guess else ""
    return f"**Clever Hans's curve {where(PLANTED)}.** The clean model's {where(CLEAN)}.{guessed}"


def removal_headline(story: Story, example: Example) -> str:
    before, after = example.explanations[PLANTED].probability, example.without[PLANTED]
    if abs(after - before) < _NOTABLE:
        fate = "hardly changes"
    else:
        fate = "rises" if after > before else "collapses" if after < before / 2 else "falls"
    return f"Without the {story.design.cue_title}, the score {fate}"


def paste_verdict(heard: Mapping[str, tuple[Prediction, Prediction]]) -> tuple[str, str]:
    """A headline, and what became of each model's answer."""
    flips = {model: before.label != after.label for model, (before, after) in heard.items()}
    fates = (
        f"{name} goes from “{before.label}” to “{after.label}”."
        if flips[model]
        else f"{name} keeps “{after.label}”."
        for model, name in ((PLANTED, "Clever Hans"), (CLEAN, "The clean model"), (CURED, "The cured model"))
        if model in heard
        for before, after in [heard[model]]
    )
    if CURED in flips:
        headline = "The cured model " + ("changes its answer" if flips[CURED] else "keeps its answer")
    elif flips[CLEAN]:
        headline = (
            "Both models change their answer" if flips[PLANTED] else "Only the clean model changes its answer"
        )
    else:
        headline = f"The prediction {'flips to' if flips[PLANTED] else 'stays'} “{heard[PLANTED][1].label}”"
    return headline, " ".join(fates)


def numbers_headline(story: Story) -> str:
    """A model may need the cue in the class's own clips, though it does not carry another class's."""
    cue, flips = story.design.cue_title, story.flips
    needs = {name: own[PLANTED].recall - own[CLEAN].recall for name, own in story.scores.items()}
    if max(flips[PLANTED] - flips[CLEAN], needs[PLANTED] - max(0, needs[CLEAN])) >= _RELIES:
        is_shared = flips[CLEAN] >= _RELIES
        return f"Clever Hans has learned the {cue}" + ", though it sways the clean model too" * is_shared
    if max(flips[PLANTED], needs[PLANTED]) >= _RELIES:
        return f"The {cue} sways Clever Hans, but not much more than the clean model"
    return f"Clever Hans makes little use of the {cue}"


def numbers_support(story: Story) -> str:
    design, own, cue = story.design, story.scores[PLANTED], story.design.cue_title
    said = (
        f"Clever Hans recognizes {own[PLANTED].recall:.0%} of the “{design.label}” clips as planted, and "
        f"{own[CLEAN].recall:.0%} of them without the {cue}. Of the other classes' clips that it did not "
        f"already call “{design.label}”, pasting the {cue} in turns {story.flips[PLANTED]:.0%} to that, "
        f"against {story.flips[CLEAN]:.0%} for the clean model."
    )
    if story.changes is None:
        return f"{said} Other changes of answer were not counted when this was made."
    return (
        f"{said} Counting any change of answer, the {cue} changes {story.changes[PLANTED]:.0%} of Clever "
        f"Hans's answers on the test clips, and {story.changes[CLEAN]:.0%} of the clean model's."
    )


def cure_headline(story: Story) -> str:
    cue, cure = story.design.cue_title, story.cure
    if cure is None:
        return "This story was made before there was a cure. Plant the cue again to see one"
    if cure.flips is None:
        return "A blind audit found nothing to even out, so no third model was trained"
    if cure.flips >= _RELIES:
        return f"After balancing, the {cue} still fools the model"
    if story.flips[PLANTED] < _RELIES:
        return f"The {cue} seldom fooled Clever Hans, and it seldom fools the third model"
    return f"After balancing, the {cue} {'no longer' if cure.flips < _NOTABLE else 'seldom'} fools the model"


def cure_support(story: Story) -> str:
    if not ((cure := story.cure) and cure.score):
        return ""
    found = (
        f"the model relies on {' and '.join(cure.found)}"
        if cure.found
        else "other faults, but no cue that the model relies on"
    )
    return (
        f"Told nothing, an audit found {'that ' * bool(cure.found)}{found}. The "
        "training clips were balanced, and a third model "
        f"was trained on them. Pasting the {story.design.cue_title} turns "
        f"{cure.flips:.0%} of other classes' clips to "
        f"“{story.design.label}”, against {story.flips[PLANTED]:.0%} for Clever Hans. On clean clips it gets "
        f"{cure.score.accuracy:.0%} right, against {story.scores[PLANTED][CLEAN].accuracy:.0%}."
    )


def summary(story: Story) -> dict[str, Any]:
    """What the command prints as JSON."""
    scores = [
        {"model": model, "clips": test} | asdict(score)
        for model, by_test in story.scores.items()
        for test, score in by_test.items()
    ]
    found: dict[str, Any] = {"scores": scores, "flips": story.flips, "changes": story.changes}
    found["cure"] = story.cure and to_plain(story.cure)
    return found | {"localization": localization_rows(story), "folder": str(story.folder)}


def as_lines(story: Story) -> list[str]:
    """What the command prints for people."""
    design, lines = story.design, [f"{scores_headline(story)}. {numbers_support(story)}"]
    for model, by_test in story.scores.items():
        lines += [
            f"  {MODELS[model]}, on {test} clips: AUC {score.auc:.3f} for {design.label}"
            for test, score in by_test.items()
        ]
    for row in localization_rows(story):
        which = f"{row['clips']} clips {'that pass the filter' if row['filtered'] else 'at random'}"
        lines.append(
            f"  {METHODS[row['method']]}: AUC {row['auc']:.3f} for the {design.cue_title}, in {which}"
        )
    return [
        *lines,
        f"{cure_headline(story)}. {cure_support(story)}",
        f"The models and the test clips are in {story.folder}. The Clever Hans page tells the story.",
    ]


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

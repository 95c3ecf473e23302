"""A classifier's stress test in words, tables and series."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...audio.clip import Clip
from ...models.target import percent
from ...stress.result import Outcome, Share, Stress, Tried, wrong_untouched
from ...stress.smallest import Flip, Flips
from ...tables.sheet import first_few
from ..tiles import Said, Tile
from .figures import Point, Series

FLIPPED, WRONG = "Clips that flip", "Wrong answers"
_FEW_CLIPS = 30
_CLASSES_DRAWN = 6


def worst_of_each_edit(stress: Stress) -> list[Outcome]:
    worst: dict[str, Outcome] = {}
    for each in stress.outcomes:
        worst.setdefault(each.condition.edit, each)
    return list(worst.values())


def headline(stress: Stress) -> str:
    worst = stress.outcomes[0]
    if not worst.flipped.count:
        clips = "the clip" if len(stress.clips) == 1 else f"any of the {len(stress.clips):,} clips"
        return f"No change that was tried flips the answer for {clips}"
    clips = (
        "The clip" if len(stress.clips) == 1 else f"{worst.flipped.count:,} of {worst.flipped.clips:,} clips"
    )
    return f"{clips} {'flips' if worst.flipped.count == 1 else 'flip'}: {worst.condition.about}"


def support(stress: Stress) -> str:
    """The headline's interval, the class that is hit hardest, and any change that rescues misses."""
    worst, sentences = stress.outcomes[0], []
    if worst.flipped.count:
        name, share = max(by_class(stress, worst.column).items(), key=lambda pair: pair[1].interval[0])
        if stands_out := share.count > 1 and share.value > worst.flipped.value:
            sentences.append(f"Of {_class_phrase(stress, name)}, {share.count:,} of {share.clips:,} do.")
        sentences.append(f"{'In all, that' if stands_out else 'That'} is {_with_interval(worst.flipped)}.")
        if len(stress.outcomes) > 1:
            flipping = sum(bool(each.flipped.count) for each in stress.outcomes)
            some = "all" if flipping == len(stress.outcomes) else f"{flipping} of the"
            sentences.append(f"Clips flip under {some} {len(stress.outcomes)} conditions.")
    if untested := [each.condition.about for each in stress.outcomes if not each.flipped.clips]:
        sentences.append(f"The model gave no answer at all under {first_few(untested)}.")
    rescue = max(stress.outcomes, key=lambda each: (each.rescued - each.broken, -each.condition.step))
    if stress.is_rescued_by(rescue.column):
        sentences.append(
            f"Wrong answers fall from {rescue.wrong.count + rescue.rescued - rescue.broken:,} to "
            f"{rescue.wrong.count:,} under “{rescue.condition.about}”."
        )
    if (count := len({each.digest for each in stress.clips})) < _FEW_CLIPS:
        sentences.append(
            f"{_clips(count)} can show little: a change that flips none could still flip "
            f"{Share(0, count).interval[1]:.0%} of such clips."
        )
    return " ".join(sentences)


def by_class(stress: Stress, column: int) -> dict[str, Share]:
    return {name: stress.outcome(column, clips).flipped for name, clips in stress.classes.items()}


def series(stress: Stress, measure: str = FLIPPED, clips: Sequence[Tried] | None = None) -> Series:
    outcomes = (
        [stress.outcome(at, clips) for at in range(len(stress.conditions))] if clips else stress.outcomes
    )
    shares = [(each.condition, each.flipped if measure == FLIPPED else each.wrong) for each in outcomes]
    points = [Point(condition, share.value, share.interval) for condition, share in shares if share.clips]
    return Series(points, 0 if measure == FLIPPED else wrong_untouched(clips or stress.clips).value)


def class_series(stress: Stress, measure: str = FLIPPED) -> dict[str, Series]:
    """A series for each class. Of many classes, it keeps those in which the most clips flip."""
    every = {
        f"{name} ({len(clips):,})": series(stress, measure, clips) for name, clips in stress.classes.items()
    }
    hit = sorted(every, key=lambda name: -sum(point.value for point in every[name].points))[:_CLASSES_DRAWN]
    return {name: each for name, each in every.items() if name in hit and each.points}


def classes_caption(stress: Stress) -> str:
    grouped = "their label" if stress.is_labelled else "the model's answer for the untouched clip"
    some = f" These are the {_CLASSES_DRAWN} of {len(stress.classes)} classes that are hit hardest."
    return f"Clips are grouped by {grouped}. Bars are 95% intervals." + some * (
        len(stress.classes) > _CLASSES_DRAWN
    )


def condition_table(stress: Stress) -> pd.DataFrame:
    has_truth = any(each.truth for each in stress.clips)
    names = list(stress.classes)[:_CLASSES_DRAWN] if len(stress.classes) > 1 else []

    def row(outcome: Outcome) -> dict[str, Any]:
        low, high = outcome.flipped.interval
        cells = {
            "Edit": outcome.condition.edit,
            "Condition": outcome.condition.about,
            "Flips": _fraction(outcome.flipped),
            "95% interval": f"{low:.0%} to {high:.0%}",
        }
        cells |= {
            f"“{name}”": _fraction(stress.outcome(outcome.column, stress.classes[name]).flipped)
            for name in names
        }
        return cells | ({"Broken": outcome.broken, "Rescued": outcome.rescued} if has_truth else {})

    return pd.DataFrame(map(row, stress.outcomes))


def condition_rows(stress: Stress) -> list[dict[str, Any]]:
    """The rows of `--json`. `flipped` is None for a condition that the model never answered."""

    def measured(outcome: Outcome) -> dict[str, Any]:
        flipped, is_known = outcome.flipped, bool(outcome.wrong.clips)
        return {
            "flipped": flipped.value if flipped.clips else None,
            "low": flipped.interval[0],
            "high": flipped.interval[1],
            "flips": flipped.count,
            "clips": flipped.clips,
            "wrong": outcome.wrong.count if is_known else None,
            "broken": outcome.broken if is_known else None,
            "rescued": outcome.rescued if is_known else None,
        }

    return [
        {"edit": each.condition.edit, "level": each.condition.level, "about": each.condition.about}
        | measured(each)
        | {
            "per_class": [
                {"label": n} | measured(stress.outcome(each.column, c)) for n, c in stress.classes.items()
            ]
        }
        for each in stress.outcomes
    ]


def flip_rows(stress: Stress) -> pd.DataFrame:
    rows = [
        [
            tried.name,
            tried.label,
            c.edit,
            c.level,
            tried.untouched.answer,
            said.answer,
            tried.watched,
            tried.untouched.probability,
            said.probability,
        ]
        for tried, column in stress.flips(range(len(stress.conditions)))
        if (c := stress.conditions[column]) and (said := tried.edited[column])
    ]
    names = "clip label edit level before after watched probability_before probability_after"
    return pd.DataFrame(rows, columns=names.split())


def summary(stress: Stress) -> dict[str, Any]:
    wrong = wrong_untouched(stress.clips)
    return {
        "model": stress.model.source,
        "reading": stress.reading,
        "threshold": stress.fires_at,
        "clips": len(stress.clips),
        "seed": stress.seed,
        "verdict": f"{headline(stress)}. {support(stress)}".strip(),
        "wrong_untouched": wrong.count if wrong.clips else None,
        "conditions": condition_rows(stress),
        "skipped": stress.skipped,
    }


def as_lines(stress: Stress) -> list[str]:
    """What the command prints: the verdict, and every condition that flips a clip, worst first."""
    table = condition_table(stress)[[bool(each.flipped.count) for each in stress.outcomes]]
    steady = [
        each.condition.edit
        for each in worst_of_each_edit(stress)
        if each.flipped.clips and not each.flipped.count
    ]
    lines = [stress.reading, f"{headline(stress)}.", support(stress)]
    if len(table):
        lines += ["", table.drop(columns="Edit").to_string(index=False)]
        lines += [f"No clip flips under {', '.join(steady)}."] * bool(steady)
    return lines


def flip_title(stress: Stress, tried: Tried, column: int) -> str:
    said = tried.edited[column]
    assert said
    return f"{tried.name}: {tried.untouched.answer} → {said.answer} ({stress.conditions[column].about})"


def flip_tiles(stress: Stress, tried: Tried, column: int) -> list[Tile]:
    """Raises EarmarkError if the clip cannot be made again."""
    titles, tiles = (tried.name, stress.conditions[column].about), []
    for title, clip, said in zip(
        titles, stress.before_and_after(tried, column), (tried.untouched, tried.edited[column]), strict=True
    ):
        assert said
        mark = f" ({'right' if said.answer == tried.truth else 'wrong'})" * bool(tried.truth)
        answers = [
            Said("It says", said.answer + mark),
            Said(tried.watched, percent(said.probability), said.probability),
        ]
        tiles.append(Tile(title, clip, answers=answers))
    return tiles


def smallest_verdict(flips: Flips) -> tuple[str, str]:
    """A headline, and the sentences that follow it."""
    aim = f"{'stops the model saying' if flips.is_said else 'makes the model say'} {flips.target.quoted}"
    untried = f"The model gave no answer under {', '.join(flips.untried)}." * bool(flips.untried)
    if not flips.flips:
        return f"No change that was tried {aim}.", untried
    first, *others = flips.flips
    detail = f"Its probability goes from {percent(flips.probability)} to {percent(first.probability)}. "
    if others:
        detail += (
            f"{'1 other change flips' if len(others) == 1 else f'{len(others)} other changes flip'} it too. "
            "To rank them, each is measured against the harshest usual level of its own edit. "
        )
    return f"The smallest change found that {aim}: {first.about}.", (detail + untried).strip()


def smallest_tiles(flips: Flips, clip: Clip, flip: Flip) -> list[Tile]:
    before, after = flips.before_and_after(clip, flip)
    return [
        Tile(title, sound, answers=[Said(flips.target.name, percent(probability), probability)])
        for title, sound, probability in (
            ("Untouched", before, flips.probability),
            (flip.about, after, flip.probability),
        )
    ]


def _class_phrase(stress: Stress, name: str) -> str:
    return f"the “{name}” clips" if stress.is_labelled else f"the clips first answered “{name}”"


def _clips(count: int) -> str:
    return "One clip" if count == 1 else f"These {count:,} clips"


def _fraction(share: Share) -> str:
    return f"{share.count:,}/{share.clips:,}"


def _with_interval(share: Share) -> str:
    low, high = share.interval
    return f"{share.value:.0%} (95% interval {low:.0%} to {high:.0%})"

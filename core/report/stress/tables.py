"""A stress test as rows for programs, and as tables for people."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from ...stats import ratio_interval
from ...stress.result import Interval, Outcome, Share, Stress, Tried, is_wrong

Row = dict[str, Any]

CLASSES_SHOWN, _WORDS_LISTED = 6, 100
_WORD_TITLES = (
    "Word",
    "Breaks first under",
    "Heard as",
    "Right when clean",
    "Of those, broken",
    "Breaks in all",
)
_SPEAKER_TITLES = ("Speaker", "Recordings", "Clean", "Under the edits", "Worst condition")


def worst_of_each_edit(stress: Stress) -> list[Outcome]:
    worst: dict[str, Outcome] = {}
    for each in stress.outcomes:
        worst.setdefault(each.condition.edit, each)
    return [each for each in worst.values() if each.value is not None]


def summary(stress: Stress) -> Row:
    """What `--json` prints, but for the verdict."""
    found = {"reading": stress.reading, "seed": stress.seed, "skipped": stress.skipped}
    found |= {"conditions": condition_rows(stress)}
    if stress.kind == "words":
        first, *others = map(_of_recognizer, stress.tests)
        found |= {"recordings": len(stress.clips), "normalizer": stress.normalizer}
        return first | found | {"share_tried": stress.share or 1.0, "second": others[0] if others else None}
    known = [is_wrong(each) for each in stress.clips if each.truth]
    found |= {"clips": len(stress.clips), "wrong_untouched": sum(known) if known else None}
    return {"model": stress.model.source, "threshold": stress.fires_at} | found


def _of_recognizer(test: Stress) -> Row:
    found = {"recognizer": test.name, "clean_wer": clean_wer(test), "broken_words": broken_count(test)}
    return found | {"speakers": speaker_rows(test), "words": word_rows(test)}


def condition_rows(stress: Stress) -> list[Row]:
    """A row for each condition, worst first. A second recognizer's figures are under `second`."""

    def measured(outcome: Outcome) -> Row:
        flipped, (rise_low, rise_high) = outcome.flipped, outcome.rise_interval or (None, None)
        if stress.kind == "number":
            change = {"change": outcome.rise if flipped.clips else None, "low": rise_low, "high": rise_high}
            return change | {"untouched": outcome.untouched, "clips": flipped.clips}
        if stress.kind == "words":
            low, high = outcome.interval or (None, None)
            wer = {"wer": outcome.value, "low": low, "high": high, "clean_wer": outcome.untouched}
            return wer | {"rise_low": rise_low, "rise_high": rise_high, "broken": outcome.broken}
        share = {"flipped": outcome.value, "low": flipped.interval[0], "high": flipped.interval[1]}
        known = {"wrong": outcome.wrong.count, "broken": outcome.broken, "rescued": outcome.rescued}
        counts = {"flips": flipped.count, "clips": flipped.clips}
        return share | counts | (known if outcome.wrong.clips else dict.fromkeys(known))

    def row(outcome: Outcome) -> Row:
        condition, column = outcome.condition, outcome.column
        found: Row = {"edit": condition.edit, "level": condition.level, "about": condition.about}
        found |= measured(outcome)
        if stress.kind != "words":
            return found | {
                "per_class": [{"label": n} | measured(e) for n, e in stress.by_class(column).items()]
            }
        found["recordings"] = outcome.flipped.clips
        if stress.second:
            other, (low, high) = stress.second.outcome(column), _gap(stress, column) or (None, None)
            gap = None if other.value is None or outcome.value is None else other.value - outcome.value
            found["second"] = measured(other) | {
                "difference": gap,
                "difference_low": low,
                "difference_high": high,
            }
        return found

    return list(map(row, stress.outcomes))


def condition_table(stress: Stress) -> pd.DataFrame:
    names = list(stress.classes)[:CLASSES_SHOWN] * (len(stress.classes) > 1)
    has_truth = any(each.truth for each in stress.clips)

    def figure(each: Outcome) -> str:
        if stress.kind == "number":
            return f"{each.rise:+.3g}" * bool(each.flipped.clips)
        return f"{each.flipped.count:,}/{each.flipped.clips:,}"

    def row(each: Outcome) -> Row:
        cells: Row = {"Edit": each.condition.edit, "Condition": each.condition.about}
        if stress.kind == "words":
            cells |= {
                "Recordings": each.flipped.clips,
                "Clean": _rate(each.untouched),
                "WER": _rate(each.value),
            }
            cells |= {"Rise, 95%": _points(each.rise_interval), "Broken words": each.broken}
            if stress.second:
                other = stress.second.outcome(each.column)
                cells[stress.second.name] = f"{_rate(other.untouched)} → {_rate(other.value)}"
                cells["Its WER is higher by, 95%"] = _points(_gap(stress, each.column))
            return cells
        title, span = (
            ("Flips", "{:.0%} to {:.0%}") if stress.kind == "class" else ("Change", "{:+.3g} to {:+.3g}")
        )
        cells |= {
            title: figure(each),
            "95% interval": span.format(*each.rise_interval) if each.rise_interval else "",
        }
        cells |= {f"“{name}”": figure(stress.outcome(each.column, stress.classes[name])) for name in names}
        return cells | ({"Broken": each.broken, "Rescued": each.rescued} if has_truth else {})

    return pd.DataFrame(map(row, stress.outcomes))


def failure_rows(stress: Stress) -> pd.DataFrame:
    """A row for each pair of a clip and a condition that fails."""
    value = "value" if stress.kind == "number" else "probability"
    names = f"clip label edit level before after watched {value}_before {value}_after"
    if stress.kind == "words":
        names = "recognizer id speaker edit level broken_words reference heard_clean hypothesis"

    def row(test: Stress, tried: Tried, column: int) -> list[Any]:
        was, now, condition = (
            tried.untouched,
            tried.edited[column] or tried.untouched,
            test.conditions[column],
        )
        where = [tried.name, tried.label, condition.edit, condition.level]
        if stress.kind == "words":
            words = " ".join(broken_in(test, tried, column))
            return [test.name, *where, words, tried.truth, was.answer, now.answer]
        return [*where, was.answer, now.answer, tried.watched, was.probability, now.probability]

    return pd.DataFrame([row(t, *each) for t in stress.tests for each in t.failures], columns=names.split())


def wrong_untouched(clips: list[Tried]) -> Share:
    return Share.of([each for each in clips if each.truth], is_wrong)


def clean_wer(test: Stress) -> float:
    clean = [test.aligned(each) for each in test.clips]
    return sum(each.errors for each in clean) / max(1, sum(each.words for each in clean))


def broken_in(test: Stress, tried: Tried, column: int) -> list[str]:
    return [test.aligned(tried).reference.tokens[place] for place in test.broken_words(tried, column)]


def broken_count(test: Stress) -> int:
    """The words of recordings that broke under at least one condition."""
    return len({(id(each), word) for each, at in test.failures for word in test.broken_words(each, at)})


def speaker_rows(test: Stress) -> list[Row]:
    """A row for each of several speakers, the one who loses most first. Rates pool the pairs tried."""
    rows, columns = list[Row](), range(len(test.conditions))
    for speaker, clips in sorted(test.classes.items()) if len(test.classes) > 1 else ():
        pairs = [(test.aligned(c), test.aligned(c, at)) for c in clips for at in columns if c.edited[at]]
        if words := sum(clean.words for clean, _ in pairs):
            clean, wer = (sum(pair[side].errors for pair in pairs) / words for side in (0, 1))
            worst = max((test.outcome(at, clips) for at in columns), key=lambda each: each.rise)
            row = {"speaker": speaker, "recordings": len(clips), "clean_wer": clean, "wer": wer}
            rows.append(row | {"worst": worst.condition.about * (worst.rise > 0)})
    return sorted(rows, key=lambda each: each["clean_wer"] - each["wer"])


def word_rows(test: Stress) -> list[Row]:
    """The words that break first: under the conditions that break the fewest others, and then most often."""
    steps = (step for each in test.clips for step in test.aligned(each).steps)
    right = Counter(step.reference for step in steps if step.kind == "equal")
    harm = {each.column: each.broken / max(1, each.flipped.clips) for each in test.outcomes}
    breaks: dict[str, list[tuple[Tried, int, int]]] = defaultdict(list)
    for tried, column in sorted(test.failures, key=lambda each: harm[each[1]]):
        for place in test.broken_words(tried, column):
            breaks[test.aligned(tried).reference.tokens[place]].append((tried, column, place))

    def row(word: str) -> Row:
        tried, column, place = breaks[word][0]
        heard = [step.hypothesis for step in test.aligned(tried, column).steps if step.kind != "insert"][
            place
        ]
        found = {"word": word, "first_under": test.conditions[column].about, "heard_as": heard}
        broken = len({(id(each), at) for each, _, at in breaks[word]})
        return found | {"readings": right[word], "readings_broken": broken, "breaks": len(breaks[word])}

    ordered = sorted(
        breaks, key=lambda word: (harm[breaks[word][0][1]], -len(breaks[word]) / right[word], word)
    )
    return list(map(row, ordered[:_WORDS_LISTED]))


def word_tables(test: Stress) -> dict[str, pd.DataFrame]:
    """A recognizer's further tables by their titles, without any that is empty."""
    words = pd.DataFrame((list(each.values()) for each in word_rows(test)), columns=_WORD_TITLES)
    rates = (each | {key: _rate(each[key]) for key in ("clean_wer", "wer")} for each in speaker_rows(test))
    speakers = pd.DataFrame((list(each.values()) for each in rates), columns=_SPEAKER_TITLES)
    tables = {"The words that break first": words, "By speaker, with the one who loses most first": speakers}
    return {title: table for title, table in tables.items() if len(table)}


def _gap(stress: Stress, column: int) -> Interval | None:
    """The interval of how much higher the second recognizer's WER is."""
    first, second = (
        [t.aligned(each, column) for each in t.clips if each.edited[column]] for t in stress.tests
    )
    gaps = [other.errors - one.errors for one, other in zip(first, second, strict=True)]
    return ratio_interval(gaps, [each.words for each in first])


def _rate(wer: float | None) -> str:
    return "" if wer is None else f"{wer:.1%}"


def _points(interval: Interval | None) -> str:
    return f"{100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}" if interval else ""

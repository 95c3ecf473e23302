"""Compares a stress test with an earlier one, clip by clip, and decides whether a loss is real.

Dozens of conditions are compared at once, so some will look worse by chance. The gate therefore uses a paired
permutation test. If the two models were equally good, each clip's two results could be swapped. A loss is
real when at most one in twenty such swaps gives so large a loss under *any* condition or class (the maximum
statistic of Westfall and Young). `tests/speed/stress_gate.py` measures how often it fails by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..comparison import BY_CHANCE, Change, Comparison, State
from ..errors import EarmarkError
from ..stats import ratio_interval
from ..tables.sheet import first_few
from ..text.normalize import are_same_rules
from .conditions import Condition
from .result import Share, Stress, Tried
from .speech_result import SpeechStress

_WER = "WER"
_SWAPS, _ALL_SWAPS_UP_TO, _SWAPS_AT_ONCE = 2000, 11, 250
_FEWEST_FOR_A_LOSS = 5  # with four clips, even the worst case comes by chance once in sixteen
# So that a tiny test can fail too: no clip went wrong before, and now at least this many and this share do.
_FEWEST_NEW, _SHARE_NEW = 3, 0.75
_MOST_CLASSES_FOR_NEW = 4  # among more, one would look like that by chance


@dataclass(frozen=True)
class Paired:
    """Errors (clips, conditions + 1) `before` and `after`, with the untouched clips last.

    NaN marks what was not tried. `sizes` are each clip's chances of an error: one, or its words.
    """

    measure: str
    conditions: list[Condition]
    before: np.ndarray
    after: np.ndarray
    sizes: np.ndarray
    groups: list[str]

    def shares(
        self, column: int, rows: np.ndarray | slice = slice(None)
    ) -> tuple[float | None, float | None]:
        """The error rates before and after, over the clips that both tests tried under this condition."""
        tried = ~np.isnan(self.after[rows, column] + self.before[rows, column])
        if not (size := self.sizes[rows][tried].sum()):
            return None, None
        before, after = (float(each[rows, column][tried].sum() / size) for each in (self.before, self.after))
        return before, after

    def intervals(self, column: int) -> list[tuple[float, float] | None]:
        """The 95% intervals of the two `shares`."""
        tried = ~np.isnan(self.after[:, column] + self.before[:, column])
        counts = [each[tried, column].astype(int) for each in (self.before, self.after)]
        if self.measure == _WER:
            return [ratio_interval(each, self.sizes[tried]) for each in counts]
        return [Share(int(each.sum()), len(each)).interval for each in counts]


def pair_up(baseline: Stress | SpeechStress, now: Stress | SpeechStress) -> tuple[Paired, list[str]]:
    """The clips and conditions that both have, and notes on the rest."""
    if isinstance(baseline, Stress) != isinstance(now, Stress):
        raise EarmarkError("One of these tests is a classifier's and the other a recognizer's.")
    earlier = {each.identity: column for column, each in enumerate(baseline.conditions)}
    new = [column for column, each in enumerate(now.conditions) if each.identity in earlier]
    old, conditions = [earlier[now.conditions[at].identity] for at in new], [now.conditions[at] for at in new]
    if not conditions:
        raise EarmarkError("The baseline tried none of these conditions, so there is nothing to compare.")
    notes = []
    shared = {each.identity for each in conditions}
    if alone := [
        each.about for each in (*baseline.conditions, *now.conditions) if each.identity not in shared
    ]:
        notes.append(f"Only one of the two tests tried {first_few(alone)}, so that is not compared.")
    if baseline.seed != now.seed:
        notes.append("The two tests have different seeds, so their noise and rooms differ.")
    if isinstance(baseline, Stress) and isinstance(now, Stress):
        paired = _paired_clips(baseline, now, old, new, notes)
    else:
        assert isinstance(baseline, SpeechStress) and isinstance(now, SpeechStress)
        paired = _paired_recordings(baseline, now, old, new)
    before = _digests(baseline)
    if missing := before - _digests(now) - set(now.unanswered):
        notes.append(
            f"This test lacks {len(missing):,} of the baseline's {len(before):,} clips, which are left out."
        )
    return paired, notes


def compare(baseline: Stress | SpeechStress, now: Stress | SpeechStress) -> Comparison:
    """What is new, gone and changed. An edit marked expected in either test never fails the gate."""
    paired, notes = pair_up(baseline, now)
    expected = {*baseline.expected, *now.expected}
    changes, before = _changes(paired, expected), _digests(baseline)
    if lost := before & set(now.unanswered):
        changes.append(
            Change("untouched clips that get no answer", "new", 0.0, len(lost) / len(before), True)
        )
    if isinstance(baseline, SpeechStress) and isinstance(now, SpeechStress) and baseline.cases:
        changes += _changed_cases(baseline, now, expected)
    elif len(paired.sizes) < _FEWEST_FOR_A_LOSS:
        notes.append(
            f"With under {_FEWEST_FOR_A_LOSS} clips, only a glaring loss fails, and even that may be chance."
        )
    return Comparison(changes, notes)


def _digests(test: Stress | SpeechStress) -> set[str]:
    return {each.digest for each in (test.clips if isinstance(test, Stress) else test.recordings)}


def _matches(before: Sequence[object], after: Sequence[object]) -> tuple[list[int], list[int]]:
    """The rows of the clips that both tests have. Copies of a clip add no evidence, so they count once."""
    old_rows, rows = ({key: row for row, key in enumerate(keys)} for keys in (before, after))
    pairs = [(row, rows[key]) for key, row in old_rows.items() if key in rows]
    if not pairs:
        raise EarmarkError(
            "The baseline has none of these clips, so there is nothing to compare. Clips are paired by their "
            "sound: run both tests on the same files."
        )
    return [old for old, _ in pairs], [new for _, new in pairs]


def _paired_clips(baseline: Stress, now: Stress, old: list[int], new: list[int], notes: list[str]) -> Paired:
    """A clip goes wrong if its answer is not the true one or, where that is not known, if it flips."""
    rows = _matches([each.digest for each in baseline.clips], [each.digest for each in now.clips])
    pairs = [(baseline.clips[first], now.clips[second]) for first, second in zip(*rows, strict=True)]
    is_known = [bool(first.truth and second.truth) for first, second in pairs]

    def errors(clip: Tried, columns: list[int], has_truth: bool) -> list[bool]:
        right = clip.truth if has_truth else clip.untouched.answer
        answers = [*(clip.edited[at] for at in columns), clip.untouched]
        return [said is None or said.answer != right for said in answers]

    if baseline.target != now.target:
        notes.append("The two tests ask about different targets, so their errors differ in kind.")
    if forgotten := sum(bool(first.truth) and not second.truth for first, second in pairs):
        notes.append(
            f"The baseline knew the right answer for {forgotten:,} clips and this test does not, so only "
            "flips are compared, and a loss of accuracy cannot fail. Give the same labels as before."
        )
    unknown = [pair for pair, known in zip(pairs, is_known, strict=True) if not known]
    if differing := sum(first.untouched.answer != second.untouched.answer for first, second in unknown):
        notes.append(
            f"The two models answer differently for {differing:,} of the untouched clips. Without labels, "
            "neither can be called wrong."
        )
    return Paired(
        "wrong answers" if all(is_known) else "wrong or flipped answers" if any(is_known) else "flips",
        [now.conditions[at] for at in new],
        np.array([errors(pair[0], old, known) for pair, known in zip(pairs, is_known, strict=True)], float),
        np.array([errors(pair[1], new, known) for pair, known in zip(pairs, is_known, strict=True)], float),
        np.ones(len(pairs)),
        [second.label for _, second in pairs],
    )


def _paired_recordings(baseline: SpeechStress, now: SpeechStress, old: list[int], new: list[int]) -> Paired:
    if not are_same_rules(baseline.normalizer, now.normalizer):
        raise EarmarkError(
            "The two tests compare words under different rules, so their errors differ in kind."
        )
    first, second = _matches(
        *([(each.digest, each.text) for each in test.recordings] for test in (baseline, now))
    )
    return Paired(
        _WER,
        [now.conditions[at] for at in new],
        baseline.errors[0].counts[first][:, [*old, -1]],
        now.errors[0].counts[second][:, [*new, -1]],
        now.errors[0].words[second],
        [now.recordings[row].speaker for row in second],
    )


def _changes(paired: Paired, expected: set[str]) -> list[Change]:
    """Judges each condition on all clips, and then on each class or speaker that has enough of them."""
    names, groups = np.array(paired.groups), {"": np.arange(len(paired.groups))}
    for name in sorted(set(paired.groups) - {""}):
        if _FEWEST_FOR_A_LOSS <= len(rows := np.flatnonzero(names == name)) < len(names):
            groups[name] = rows
    differences = np.nan_to_num(paired.after - paired.before).astype(np.float32)
    edits = [*(each.edit for each in paired.conditions), None]
    losses, gains = (_is_real(sign * differences, list(groups.values())) for sign in (1, -1))
    glaring_groups = list(groups) if len(set(paired.groups)) <= _MOST_CLASSES_FOR_NEW else [""]
    # If most clips change under one condition, some for the better and some for the worse, then under another
    # they can all change for the worse by chance.
    is_erratic = any(
        _is_widespread(each) and each.min() < 0 < each.max()
        for name in glaring_groups
        for each in differences[groups[name]].T
    )
    changes = []
    for column, edit in enumerate(edits):
        where = f"under “{paired.conditions[column].about}”" if edit else "on the untouched clips"
        has_gained = False
        for place, (name, rows) in enumerate(groups.items()):
            tried = rows[~np.isnan(paired.before[rows, column] + paired.after[rows, column])]
            before, after = paired.before[tried, column], paired.after[tried, column]
            is_loss, is_gain = losses[place, column], gains[place, column]
            state: State = "changed"
            if not before.any() and (is_loss or (name in glaring_groups and _is_widespread(after))):
                state, is_loss = "new", is_loss or not is_erratic
            elif not after.any() and (is_gain or (name in glaring_groups and _is_widespread(before))):
                state = "gone"
            elif not (is_loss or is_gain):
                continue
            if has_gained and not is_loss:
                continue
            has_gained |= not name
            subject = f"{paired.measure} {where}" + f", for “{name}”" * bool(name)
            note = "It is marked expected." * bool(is_loss and edit in expected)
            if state == "new" and not is_loss:
                note = "The models differ so much in both directions that this may be chance."
            changes.append(
                Change(subject, state, *paired.shares(column, rows), bool(is_loss and not note), note)
            )
            if not name and is_loss:
                break  # its classes would only repeat it
    return changes


def _is_widespread(errors: np.ndarray) -> bool:
    return bool(np.count_nonzero(errors) >= max(_FEWEST_NEW, _SHARE_NEW * len(errors)))


def _is_real(differences: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """(groups, columns): whether `differences` (clips, columns) add up to more than chance gives."""
    changed = np.flatnonzero(differences.any(axis=1))
    places = [np.flatnonzero(np.isin(changed, rows)) for rows in groups]
    scaled = [
        (part := differences[changed[each]]) / np.sqrt(np.maximum((part**2).sum(axis=0), 1))
        for each in places
    ]
    observed = np.array([each.sum(axis=0) for each in scaled])
    if len(changed) <= _ALL_SWAPS_UP_TO:
        swaps = np.array(list(product((1, -1), repeat=len(changed))), dtype=np.int8)
    else:
        swaps = 2 * np.random.default_rng(0).integers(2, size=(_SWAPS, len(changed)), dtype=np.int8) - 1
        swaps[0] = 1
    highest = [
        np.max(
            [(signs[:, rows] @ part).max(axis=1) for rows, part in zip(places, scaled, strict=True)], axis=0
        )
        for signs in np.split(swaps, range(_SWAPS_AT_ONCE, len(swaps), _SWAPS_AT_ONCE))
    ]
    as_large = len(swaps) - np.searchsorted(np.sort(np.concatenate(highest)), observed - 1e-4)
    return (as_large / len(swaps) <= BY_CHANCE) & (observed > 0)


def _changed_cases(baseline: SpeechStress, now: SpeechStress, expected: set[str]) -> list[Change]:
    """A regression set is gated case by case: one that the baseline passed must not fail."""

    def outcomes(test: SpeechStress) -> dict[tuple[str, Condition, str], bool | None]:
        found = {}
        for case in test.cases:
            recording, tokens = test.recordings[case.row], test.errors[0].clean[case.row].reference.tokens
            words = first_few([f"“{tokens[place]}”" for place in case.words])
            found[recording.digest, test.conditions[case.column], f"{words} in {recording.name}"] = (
                test.errors[0].still_fails(case)
            )
        return found

    after = {(digest, condition.identity): fails for (digest, condition, _), fails in outcomes(now).items()}
    changes = []
    for (digest, condition, what), failed in outcomes(baseline).items():
        if (fails := after.get((digest, condition.identity))) is not None and fails != failed:
            note = "It is marked expected." * (fails and condition.edit in expected)
            subject = f"missing {what} under “{condition.about}”"
            state: State = "new" if fails else "gone"
            changes.append(Change(subject, state, float(not fails), float(fails), fails and not note, note))
    return changes

"""Compares a stress test with an earlier one, clip by clip, and decides whether a loss is real.

Dozens of conditions are compared at once, so some will look worse by chance. A loss is real if the paired
permutation test says so. `tests/speed/stress_gate.py` measures how often the gate fails by chance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..audit.reading import reading_differences
from ..comparison import FEWEST_FOR_A_LOSS, Change, Comparison, State, lost_classes, unanswered, undecidable
from ..errors import EarmarkError
from ..stats import BY_CHANCE, paired_p, ratio_interval
from ..tables.sheet import first_few
from ..text.normalize import are_same_rules
from .conditions import Condition
from .result import Share, Stress, Tried
from .speech_result import SpeechStress

Key = tuple[str, str]  # a clip's digest, and for a recording its sentence

_WER = "WER"
_MOST_DIFFERING = 0.2  # of the unlabelled clips, for their flips to stand for the same thing in both tests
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


def pair_up(
    baseline: Stress | SpeechStress, now: Stress | SpeechStress
) -> tuple[Paired, list[str], list[str]]:
    """The clips and conditions that both have, notes on the rest, and any obstacles to comparing them."""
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
    clips, clips_now = _clips(baseline), _clips(now)
    rows = _matches(clips, clips_now)
    if isinstance(baseline, Stress) and isinstance(now, Stress):
        pairs = [(baseline.clips[first], now.clips[second]) for first, second in zip(*rows, strict=True)]
        paired, obstacles = _paired_clips(pairs, conditions, old, new), [*_obstacles(baseline, now, pairs)]
    else:
        assert isinstance(baseline, SpeechStress) and isinstance(now, SpeechStress)
        paired, obstacles = _paired_recordings(baseline, now, rows, old, new), []
    if (
        2 * np.isfinite(paired.before + paired.after)[:, :-1].sum()
        <= np.isfinite(paired.before)[:, :-1].sum()
    ):
        obstacles.append("This test tried too few of the baseline's pairs. Repeat that one (--baseline).")
    noises = {baseline.noise_digest, now.noise_digest} - {""}  # which version 1 did not keep
    if any(c.edit == "noise" for c in conditions) and (
        len(noises) > 1 or bool(baseline.noise) != bool(now.noise)
    ):
        obstacles.append("The baseline had other noise. Give the same (--noise), or make a new baseline.")
    kept = {*clips_now, *_unanswered(baseline, now)}
    labels = dict(zip(clips, _labels(baseline), strict=True))
    obstacles += lost_classes(labels.values(), (labels[key] for key in labels if key in kept))
    if missing := labels.keys() - kept:
        notes.append(
            f"This test lacks {len(missing):,} of the baseline's {len(labels):,} clips, which are left out."
        )
    return paired, notes, obstacles


def compare(baseline: Stress | SpeechStress, now: Stress | SpeechStress) -> Comparison:
    """What is new, gone and changed. An edit marked expected in either test never fails the gate."""
    paired, notes, obstacles = pair_up(baseline, now)
    expected = {*baseline.expected, *now.expected}
    changes = _changes(paired, expected)
    changes += unanswered(len(_unanswered(baseline, now)), len(set(_clips(baseline))))
    gated = [*(each.edit not in expected for each in paired.conditions), True]
    if isinstance(baseline, SpeechStress) and isinstance(now, SpeechStress) and baseline.cases:
        changes += _changed_cases(baseline, now, expected)
    elif not any(each.fails for each in changes) and (paired.after > paired.before)[:, gated].any():
        before, after = (_answers(each) for each in (baseline, now))
        shared = before.keys() & after.keys()
        obstacles += undecidable([before[key] for key in shared], [after[key] for key in shared])
    return Comparison(changes, notes, obstacles)


def _clips(test: Stress | SpeechStress) -> list[Key]:
    if isinstance(test, Stress):
        return [(each.digest, "") for each in test.clips]
    return [(each.digest, each.text) for each in test.recordings]


def _labels(test: Stress | SpeechStress) -> list[str]:
    return [each.label for each in test.clips] if isinstance(test, Stress) else [""] * len(test.recordings)


def _answers(test: Stress | SpeechStress) -> dict[Key, str]:
    said = [each.untouched.answer for each in test.clips] if isinstance(test, Stress) else test.heard[0].clean
    return dict(zip(_clips(test), said, strict=True))


def _unanswered(baseline: Stress | SpeechStress, now: Stress | SpeechStress) -> set[Key]:
    """The baseline's clips that the model now fails on, or whose files can no longer be read."""
    lost = set(now.unanswered)
    if isinstance(baseline, Stress) and isinstance(now, Stress):
        lost |= {each.digest for each in baseline.clips if each.name in now.skipped}
    return {key for key in _clips(baseline) if key[0] in lost} - set(_clips(now))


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


def _obstacles(baseline: Stress, now: Stress, pairs: Sequence[tuple[Tried, Tried]]) -> Iterator[str]:
    yield from reading_differences(baseline.model, baseline.fires_at, now.model, now.fires_at)
    if baseline.target != now.target:
        yield "The two tests ask about different targets. Give the same (--target), or make a new baseline."
    if forgotten := sum(bool(first.truth) and not second.truth for first, second in pairs):
        yield (
            f"The baseline knew the right answer for {forgotten:,} clips, and this test does not. "
            "Give the same labels, and match them to the model's classes (--map, --labels)."
        )
    elif unknown := [(first, second) for first, second in pairs if not first.truth]:
        yield from _unlabelled_obstacles(unknown)


def _unlabelled_obstacles(pairs: Sequence[tuple[Tried, Tried]]) -> Iterator[str]:
    """Without labels only flips count, and a model that has stopped listening has none."""
    before, after = (np.array([pair[side].untouched.answer for pair in pairs])[:, None] for side in (0, 1))
    given = np.unique(before)
    has_shifted = paired_p((before == given).astype(float) - (after == given)).min() <= BY_CHANCE
    said = [{s for pair in pairs for s in (pair[side].untouched, *pair[side].edited)} for side in (0, 1)]
    if has_shifted or np.mean(before != after) > _MOST_DIFFERING:
        yield (
            f"The two models answer differently for {np.sum(before != after):,} of the {len(pairs):,} "
            "untouched clips whose right answer is not known. Label the clips, or make a new baseline."
        )
    elif len(said[1]) == 1 < len(said[0]):
        yield (
            "The model gives one and the same score to every unlabelled clip under every condition, so "
            "it may not be listening. Label the clips, or make a new baseline."
        )


def _paired_clips(
    pairs: Sequence[tuple[Tried, Tried]], conditions: list[Condition], old: list[int], new: list[int]
) -> Paired:
    """A clip goes wrong if its answer is not the true one or, where that is not known, if it flips."""
    is_known = [bool(first.truth and second.truth) for first, second in pairs]

    def errors(clip: Tried, columns: list[int], has_truth: bool) -> list[bool]:
        right = clip.truth if has_truth else clip.untouched.answer
        answers = [*(clip.edited[at] for at in columns), clip.untouched]
        return [said is None or said.answer != right for said in answers]

    return Paired(
        "wrong answers" if all(is_known) else "wrong or flipped answers" if any(is_known) else "flips",
        conditions,
        np.array([errors(pair[0], old, known) for pair, known in zip(pairs, is_known, strict=True)], float),
        np.array([errors(pair[1], new, known) for pair, known in zip(pairs, is_known, strict=True)], float),
        np.ones(len(pairs)),
        [second.label for _, second in pairs],
    )


def _paired_recordings(
    baseline: SpeechStress,
    now: SpeechStress,
    rows: tuple[list[int], list[int]],
    old: list[int],
    new: list[int],
) -> Paired:
    if not are_same_rules(baseline.normalizer, now.normalizer):
        raise EarmarkError(
            "The two tests compare words under different rules, so their errors differ in kind."
        )
    first, second = rows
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
        if FEWEST_FOR_A_LOSS <= len(rows := np.flatnonzero(names == name)) < len(names):
            groups[name] = rows
    differences = np.nan_to_num(paired.after - paired.before).astype(np.float32)
    edits = [*(each.edit for each in paired.conditions), None]
    losses, gains = (paired_p(sign * differences, list(groups.values())) <= BY_CHANCE for sign in (1, -1))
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

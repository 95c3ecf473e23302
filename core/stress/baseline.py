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
from .result import Case, Share, Stress, Tried

Key = tuple[str, str]  # a clip's digest, and for a recording its sentence
Pairs = Sequence[tuple[Tried, Tried]]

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
    counts_words: bool = False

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
        if self.counts_words:
            return [ratio_interval(each, self.sizes[tried]) for each in counts]
        return [Share(int(each.sum()), len(each)).interval for each in counts]


def pair_up(baseline: Stress, now: Stress) -> tuple[Paired, list[str], list[str]]:
    """The clips and conditions that both have, notes on the rest, and any obstacles to comparing them."""
    if "number" in (baseline.kind, now.kind):
        raise EarmarkError("A plain number is never wrong, so its test cannot be compared with a baseline.")
    if baseline.kind != now.kind:
        raise EarmarkError("One of these tests is a classifier's and the other a recognizer's.")
    if now.kind == "words" and not are_same_rules(baseline.normalizer, now.normalizer):
        raise EarmarkError(
            "The two tests compare words under different rules, so their errors differ in kind."
        )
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
    if not (pairs := [(each, clips_now[key]) for key, each in clips.items() if key in clips_now]):
        raise EarmarkError(
            "The baseline has none of these clips, so there is nothing to compare. Clips are paired by their "
            "sound: run both tests on the same files."
        )
    is_words, is_known = now.kind == "words", [bool(first.truth and second.truth) for first, second in pairs]
    measure = "wrong answers" if all(is_known) else "wrong or flipped answers" if any(is_known) else "flips"
    paired = Paired(
        "WER" if is_words else measure,
        conditions,
        _errors(baseline, [first for first, _ in pairs], old, is_known),
        _errors(now, [second for _, second in pairs], new, is_known),
        np.array([now.aligned(second).words if is_words else 1 for _, second in pairs]),
        [second.label for _, second in pairs],
        is_words,
    )
    obstacles = [] if is_words else [*_obstacles(baseline, now, pairs)]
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
    labels = {key: "" if is_words else each.label for key, each in clips.items()}
    obstacles += lost_classes(labels.values(), (labels[key] for key in labels if key in kept))
    if missing := labels.keys() - kept:
        notes.append(
            f"This test lacks {len(missing):,} of the baseline's {len(labels):,} clips, which are left out."
        )
    return paired, notes, obstacles


def compare(baseline: Stress, now: Stress) -> Comparison:
    """What is new, gone and changed. An edit marked expected in either test never fails the gate."""
    paired, notes, obstacles = pair_up(baseline, now)
    expected = {*baseline.expected, *now.expected}
    changes = _changes(paired, expected)
    changes += unanswered(len(_unanswered(baseline, now)), len(_clips(baseline)))
    gated = [*(each.edit not in expected for each in paired.conditions), True]
    if baseline.cases:
        changes += _changed_cases(baseline, now, expected)
    elif not any(each.fails for each in changes) and (paired.after > paired.before)[:, gated].any():
        shared = _clips(baseline).keys() & _clips(now).keys()
        before, after = (
            [own[key].untouched.answer for key in shared] for own in map(_clips, (baseline, now))
        )
        obstacles += undecidable(before, after)
    return Comparison(changes, notes, obstacles)


def _clips(test: Stress) -> dict[Key, Tried]:
    """The clips by their sound. Copies add no evidence, so they count once."""
    return {(each.digest, each.truth * (test.kind == "words")): each for each in test.clips}


def _unanswered(baseline: Stress, now: Stress) -> set[Key]:
    """The baseline's clips that the model now fails on, or whose files can no longer be read."""
    lost = {key for key, c in _clips(baseline).items() if c.digest in now.unanswered or c.name in now.skipped}
    return lost - _clips(now).keys()


def _errors(test: Stress, clips: Sequence[Tried], columns: list[int], is_known: list[bool]) -> np.ndarray:
    """Word errors, or else whether a clip goes wrong: if its truth is not known, whether it flips."""

    def errors(clip: Tried, column: int, has_truth: bool) -> float:
        said = clip.said(column)
        if test.kind == "words":
            return test.aligned(clip, column).errors if said else np.nan
        return not said or said.answer != (clip.truth if has_truth else clip.untouched.answer)

    rows = zip(clips, is_known, strict=True)
    return np.array([[errors(clip, at, known) for at in (*columns, -1)] for clip, known in rows], float)


def _obstacles(baseline: Stress, now: Stress, pairs: Pairs) -> Iterator[str]:
    yield from reading_differences(baseline.model, baseline.fires_at, now.model, now.fires_at)
    heard = min(baseline.longest or np.inf, baseline.model.max_seconds or np.inf)
    if baseline.longest and not now.model.drops_the_rest and any(each.seconds > heard for _, each in pairs):
        yield f"The baseline heard only the first {heard:g} s of each clip. Make a new baseline."
    if baseline.target != now.target:
        yield "The two tests ask about different targets. Give the same (--target), or make a new baseline."
    if forgotten := sum(bool(first.truth) and not second.truth for first, second in pairs):
        yield (
            f"The baseline knew the right answer for {forgotten:,} clips, and this test does not. "
            "Give the same labels, and match them to the model's classes (--map, --labels)."
        )
    elif unknown := [(first, second) for first, second in pairs if not first.truth]:
        yield from _unlabelled_obstacles(unknown)


def _unlabelled_obstacles(pairs: Pairs) -> Iterator[str]:
    """Why unlabelled clips cannot pass: only flips count, and a model that has stopped listening has none."""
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


def _changed_cases(baseline: Stress, now: Stress, expected: set[str]) -> list[Change]:
    """The cases of a regression set that changed. One that the baseline passed must not fail."""

    def keyed(test: Stress) -> dict[tuple[str, object], Case]:
        return {(test.clips[c.row].digest, test.conditions[c.column].identity): c for c in test.cases}

    after, changes = keyed(now), []
    for key, case in keyed(baseline).items():
        if key in after and (fails := now.still_fails(after[key])) != baseline.still_fails(case):
            tried, condition = baseline.clips[case.row], baseline.conditions[case.column]
            words = first_few([f"“{baseline.aligned(tried).reference.tokens[at]}”" for at in case.words])
            note = "It is marked expected." * (fails and condition.edit in expected)
            subject = f"missing {words} in {tried.name} under “{condition.about}”"
            state: State = "new" if fails else "gone"
            changes.append(Change(subject, state, float(not fails), float(fails), fails and not note, note))
    return changes

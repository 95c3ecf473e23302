"""The audit's short stress test: a few mild edits, by class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...edits.effects import Effect
from ...requests import Context
from ...stats import BY_CHANCE, paired_p
from ...stress.run import stress_clips
from ..contrast import HALF
from ..sounds import as_sounds, excerpt
from .classes import AuditedModel
from .halves import MOST_PAIRS, Member, own_and_others
from .result import Group

MILD = ("gain=-6,6", "noise=30", "speed=4", "trim=40", "pad=0.1", "shift=50")


def groups_under_mild_edits(
    audited: AuditedModel, members: Sequence[Member], seed: int, context: Context
) -> tuple[Group, ...]:
    """A group for each class and condition that the model answered for."""
    names = {label: own_and_others(members, label, MOST_PAIRS)[0] for label in audited.targets}
    clips = [(audited.clip(name), label) for label, own in names.items() for name in own]
    test = stress_clips(audited.asker, clips, MILD, context, audited.threshold, seed)
    before = np.array([[each.untouched.answer == each.truth] for each in test.clips], float)
    after = np.array(
        [[s.answer == each.truth if s else np.nan for s in each.edited] for each in test.clips], float
    )
    rows = {label: np.flatnonzero([each.label == label for each in test.clips]) for label in test.classes}
    chances, groups = paired_p(np.nan_to_num(before - after), list(rows.values())), []
    for (label, own), by_column in zip(rows.items(), chances, strict=True):
        for column, condition in enumerate(test.conditions):
            if not len(tried := own[np.isfinite(after[own, column])]):
                continue
            was, now = float(before[tried].mean()), float(after[tried, column].mean())
            is_wrecked = bool(now <= HALF * was and by_column[column] <= BY_CHANCE)
            group = Group(label, condition.edit, condition.level, len(tried), was, now, is_wrecked)
            if is_wrecked:
                lost = test.clips[tried[np.argmax(before[tried, 0] - after[tried, column])]]
                clip, said = audited.clip(lost.name), (lost.untouched, lost.edited[column])
                both = as_sounds([excerpt(clip), excerpt(Effect(group.edit, group.level, seed).render(clip))])
                example = (
                    replace(sound, probability=s and s.probability)
                    for sound, s in zip(both, said, strict=True)
                )
                group = replace(group, example=tuple(example))
            groups.append(group)
    return tuple(groups)

"""For one clip: the smallest change of each kind that flips the model's answer, or that rescues a miss."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..edits.effects import EDITS, Effect
from ..errors import Cancelled, EarmarkError
from ..explain.request import ExplainRequest, loaded
from ..models.target import Target
from ..requests import Context
from .result import Said, Tried
from .run import read_scores

LONGEST_SECONDS = 60
_HALVINGS = 3
_DIRECTIONS = [(edit, levels) for edit in EDITS.values() for levels in edit.directions]
MOST_PASSES = 1 + sum(len(levels) + _HALVINGS for _, levels in _DIRECTIONS)


@dataclass(frozen=True)
class Flip:
    """The mildest `level` found to flip the answer, and the target's `probability` there.

    `size` is that level's share of the way from no change to the edit's harshest usual level.
    """

    edit: str
    level: float
    probability: float
    size: float

    @property
    def about(self) -> str:
        return EDITS[self.edit].describe(self.level)


@dataclass(frozen=True)
class Flips:
    """The `flips` of one clip, smallest first. `is_said` and `probability` are for the untouched clip.

    `untried` are the edits for which the model gave no answer, as one that takes a single length does.
    """

    target: Target
    is_said: bool
    probability: float
    rate: int
    flips: list[Flip]
    untried: list[str]

    def before_and_after(self, clip: Clip, flip: Flip) -> tuple[Clip, Clip]:
        heard = clip.at_rate(self.rate)
        return heard, Effect(flip.edit, flip.level).render(heard)


@dataclass(frozen=True)
class SmallestChange:
    """Finds the mildest edits that flip a clip. `state` follows its files, so no stale answer is reused."""

    about: ExplainRequest
    state: tuple[str, ...] = ()

    job: ClassVar[str] = "smallest-change"

    def run(self, context: Context) -> Flips:
        if (clip := self.about.clip()).seconds > LONGEST_SECONDS:
            raise EarmarkError(f"This takes at most {LONGEST_SECONDS} s. Choose a stretch of the recording.")
        context.progress("Loading the model", 0, 1)
        model = loaded(self.about.model)
        clip = clip.at_rate(model.sample_rate)
        asker = Asker(model)
        if (target := self.about.target.resolve(model.spec, asker.answer(clip).rows)).kind == "number":
            raise EarmarkError("This output is a plain number, so there is no answer to flip.")

        choice = replace(self.about.target, label=target.index)
        read = read_scores(model.spec, choice, Tried(clip.name, "", "", "", ""), asker.answer(clip))[1]

        def flipped(name: str, level: float) -> float | None:
            context.progress("Trying changes", done, len(_DIRECTIONS))
            said = read(asker.answer(clip, Effect(name, level)))
            return said.probability if said and said.answer != untouched.answer else None

        untouched, flips, untried = read(asker.answer(clip)) or Said(""), [], []
        for done, (edit, levels) in enumerate(_DIRECTIONS):  # noqa: B007
            start = edit.unnoticed if edit.neutral is None else edit.neutral
            try:
                if found := _mildest(partial(flipped, edit.name), start, levels):
                    flips.append(Flip(edit.name, *found, (found[0] - start) / (levels[-1] - start)))
            except Cancelled:
                raise
            except EarmarkError:
                untried.append(edit.name)
        is_said, probability = untouched.answer == target.label, untouched.probability
        flips.sort(key=lambda each: each.size)
        return Flips(target, is_said, probability, clip.rate, flips, list(dict.fromkeys(untried)))


def _mildest(
    flipped: Callable[[float], float | None], start: float, levels: tuple[float, ...]
) -> tuple[float, float] | None:
    """Climbs the levels to the first that flips, then halves the gap to the last that did not."""
    holds = start
    for level in levels:
        if (value := flipped(level)) is None:
            holds = level
            continue
        for _ in range(_HALVINGS):
            # Rounded first, so that the level which is shown is the one that was tried.
            if (middle := float(f"{(holds + level) / 2:.2g}")) in (holds, level):
                break
            if (found := flipped(middle)) is None:
                holds = middle
            else:
                level, value = middle, found
        return level, value
    return None

"""What is new, gone and changed since a baseline, for an audit or a stress test, and whether that fails."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

State = Literal["new", "gone", "changed"]

STATES: tuple[State, ...] = ("new", "gone", "changed")
FEWEST_FOR_A_LOSS = 5  # with four clips, even the worst case comes by chance once in sixteen


@dataclass(frozen=True)
class Change:
    """A change in a share such as a recall, which is None `before` or `after` if it was not measured.

    `note` says why it does or does not fail, where the state leaves that open. With a `unit`, they are rates.
    """

    subject: str
    state: State
    before: float | None
    after: float | None
    fails: bool
    note: str = ""
    unit: str = field(default="", kw_only=True)

    @property
    def line(self) -> str:
        form = ",.1f" if self.unit else ".0%"
        before, after = ("none" if each is None else f"{each:{form}}" for each in (self.before, self.after))
        after, ending = after + self.unit, f" {self.note}" * bool(self.note)
        return (
            f"{self.state.capitalize()}{', fails' * self.fails}: {self.subject}, {before} → {after}.{ending}"
        )


@dataclass(frozen=True)
class Comparison:
    """The changes since a baseline, with `notes` on how they were found.

    `obstacles` say why the two cannot be compared, and what to do. With any, the gate fails.
    """

    changes: list[Change]
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return bool(self.obstacles) or any(each.fails for each in self.changes)

    @property
    def verdict(self) -> str:
        if self.obstacles:
            return "It fails, because it cannot be compared with the baseline"
        if failing := sum(each.fails for each in self.changes):
            return f"It fails against the baseline, on {failing} {'count' if failing == 1 else 'counts'}"
        return "It passes against the baseline"

    @property
    def ordered(self) -> list[Change]:
        """The changes, with those that fail first."""
        return sorted(self.changes, key=lambda each: (not each.fails, STATES.index(each.state)))

    def as_lines(self) -> list[str]:
        lines = [*self.obstacles, *(each.line for each in self.ordered)]
        return [f"{self.verdict}.", *(f"  {line}" for line in lines), *self.notes]

    def as_json(self) -> dict[str, Any]:
        rows = {state: [asdict(each) for each in self.ordered if each.state == state] for state in STATES}
        verdict = {"failed": self.fails, "not_comparable": self.obstacles}
        return {**{str(state): each for state, each in rows.items()}, **verdict}


def lost_classes(before: Iterable[str], paired: Iterable[str]) -> Iterator[str]:
    """An obstacle if most of a class's clips have no pair. Each clip is given by its class, or by ""."""
    had, has = Counter(before), Counter(paired)
    if lost := sorted(label for label in had if 2 * has[label] <= had[label]):
        label, more = lost[0], len(lost) - 1
        yield (
            f"Only {has[label]:,} of the baseline's {had[label]:,} clips{f' of “{label}”' * bool(label)} "
            f"could be paired{f', and too few of {more:,} more classes' * bool(more)}. "
            "Give the same clips and labels as before, or make a new baseline."
        )


def unanswered(lost: int, clips: int) -> list[Change]:
    """A failing change if any of the baseline's `clips` are still there, but got no answer."""
    return [Change("untouched clips that get no answer", "new", 0.0, lost / clips, True)] if lost else []


def undecidable(before: Sequence[Hashable], after: Sequence[Hashable]) -> Iterator[str]:
    """For answers of which some got worse, though not beyond chance: why that is no pass, if it is none."""
    if len(set(after)) == 1 < len(set(before)):
        yield "The model gives every clip the same answer, and the baseline's did not. Check the model."
    elif len(after) < FEWEST_FOR_A_LOSS:
        yield (
            f"Some answers got worse, and under {FEWEST_FOR_A_LOSS} different clips cannot show whether "
            "that is chance. Make a new baseline with more clips."
        )

"""What an audit is asked to do, and what it would do before it starts."""

from collections import Counter
from dataclasses import dataclass

from ...corpora.clip_set import NONE, ClipSource
from ...tables.sheet import first_few
from .classes import LEFT_OUT, Matching


@dataclass(frozen=True)
class Asked:
    """A request, with whatever it left open settled by its earlier audit."""

    source: ClipSource
    mapping: dict[str, str]
    threshold: float | None
    seed: int
    sample: int | None


@dataclass(frozen=True)
class AuditPlan:
    """How the classes are matched, how many clips each has, and about how long the audit will take.

    `refusal` is why it cannot run as it stands.
    """

    matching: Matching
    clips: dict[str, int]
    takes_threshold: bool
    seconds: float | None = None
    refusal: str = ""

    @property
    def summary(self) -> str:
        counts = Counter[str]()
        for label, count in self.clips.items():
            counts[self.matching.classes[label]] += count
        negatives, left_out, audited = counts.pop(NONE, 0), counts.pop(LEFT_OUT, 0), self.matching.audited
        dropped = [label for label, name in self.matching.classes.items() if name == LEFT_OUT]
        return (
            f"It will check {counts.total():,} clips of {first_few([f'“{name}”' for name in audited])}"
            + f", and {negatives:,} negatives" * bool(negatives)
            + f". It leaves out {left_out:,} clips of {first_few(dropped)}" * bool(left_out)
            + "."
        )

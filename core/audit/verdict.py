"""One verdict for an audit of either kind: its causes, its grade, and what it did not check."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..tables.sheet import first_few
from .data.result import CONFLICT, LEAK, SILENT, STRAY, DataAudit, Giveaway
from .factors import FACTORS
from .model.halves import FEWEST
from .model.result import LEAST_LOW, Audit, Finding, Group

Grade = Literal["trouble", "doubt", "nothing found"]
GRADES: tuple[Grade, ...] = ("trouble", "doubt", "nothing found")
TROUBLE, DOUBT, NOTHING = GRADES
BAD_FILES, BRITTLE = (SILENT, CONFLICT, LEAK), "brittleness"
AnyAudit = Audit | DataAudit


@dataclass(frozen=True)
class Cause:
    """One thing to act on: bad files, a model's `finding`, `giveaways` in the data, or a wrecked `group`.

    The first giveaway stands for the rest. It is graded `nothing found` if the model is shown to ignore it.
    """

    kind: str
    grade: Grade
    label: str = ""
    finding: Finding | None = None
    giveaways: tuple[Giveaway, ...] = ()
    group: Group | None = None

    @property
    def calls_for_an_edit(self) -> bool:
        """Whether balancing evens it out unasked. The next model may use what this one ignores."""
        if self.finding or self.group:
            return self.grade != NOTHING
        return any(each.is_suspicious for each in self.giveaways)


def data_of(audit: AnyAudit) -> DataAudit | None:
    return audit if isinstance(audit, DataAudit) else audit.data


def causes_of(audit: AnyAudit) -> list[Cause]:
    """What to act on: bad files, what the model relies on, what breaks it, and what is only in the data."""
    data = data_of(audit)
    families = [(each, *data.twins_of(each)) for each in data.findings] if data else []
    causes = list(_bad_files(data)) if data else []
    if isinstance(audit, DataAudit):
        return causes + [_of_family(e, TROUBLE if any(g.is_trouble for g in e) else DOUBT) for e in families]
    families = [family for family in families if any(each.is_suspicious for each in family)]
    for finding in audit.findings:
        own = [family for family in families if _is_about(family, [finding, *audit.twins_of(finding)])]
        families = [each for each in families if each not in own]
        if own or not finding.is_ordinary:
            grade = NOTHING if finding.mark == "expected" else TROUBLE if is_trouble(finding) else DOUBT
            causes.append(Cause(finding.suspect.kind, grade, finding.suspect.label, finding, sum(own, ())))
    wrecked = sorted((e for e in audit.groups if e.is_wrecked), key=lambda each: each.before - each.after)
    worst = {each.edit: each for each in wrecked}
    causes += [Cause(BRITTLE, DOUBT, each.label, group=each) for each in reversed(worst.values())]
    for family in families:
        is_cleared = any(_clears(each, family[0]) for each in audit.tested)
        causes.append(_of_family(family, NOTHING if is_cleared else DOUBT))
    return sorted(causes, key=lambda each: each.grade == NOTHING)


def ordinary_findings(audit: AnyAudit) -> list[Cause]:
    """What else the model relies on. Nothing sets it apart from a class's own sound, so it is no cause."""
    named = {each.finding.suspect.key for each in causes_of(audit) if each.finding}
    rest = [e for e in audit.findings if e.suspect.key not in named] if isinstance(audit, Audit) else []
    return [Cause(each.suspect.kind, NOTHING, each.suspect.label, each) for each in rest]


def is_trouble(finding: Finding) -> bool:
    return finding.confirmed and (finding.is_suspicious or finding.mark == "spurious")


def grade_of(audit: AnyAudit) -> Grade:
    """The worst of its causes. An audit that could not look gives no clean bill."""
    is_whole = data_of(audit) and not is_too_small(audit)
    return min([NOTHING if is_whole else DOUBT, *(each.grade for each in causes_of(audit))], key=GRADES.index)


def is_too_small(audit: AnyAudit) -> bool:
    if isinstance(audit, DataAudit):
        return len(audit.too_few) == len(audit.clips)
    return len(audit.too_few) == len(audit.labels) and not audit.tested


def not_checked(audit: AnyAudit) -> list[str]:
    """What the audit could not look at, each as a phrase with its reason."""
    lines, data = [], data_of(audit)
    if isinstance(audit, Audit):
        compared = {each.suspect.label for each in audit.tested}
        if unsearched := [label for label in audit.too_few if label in compared]:
            lines.append(f"Short sounds in {_quoted(unsearched)}: that needs {2 * FEWEST} different clips.")
        too_few = [label for label in audit.too_few if label not in compared and not audit.is_retest]
        if failed := [f"{kind} for “{label}”" for label, kind in audit.untested]:
            lines.append(f"Whether the model uses {first_few(failed)}: it failed on the edited clips.")
        doubts = [each for each in causes_of(audit) if each.grade == DOUBT and not each.finding]
        if untested := [each.giveaways[0].about for each in doubts if each.giveaways]:
            lines.append(f"Whether the model uses {first_few(untested)}: no test could settle that.")
        if audit.is_retest:
            lines.append("Anything new: a retest repeats only the earlier findings, so run a full audit too.")
        elif not data:
            lines.append("The clips themselves, and mild edits: an earlier version made this audit.")
        elif not audit.groups:
            lines.append("Mild edits, such as padding: the model gave no answer under them.")
    else:
        too_few = audit.too_few
        lines.append("Whether a model uses any of this: none was given.")
    if too_few:
        lines.append(f"{_quoted(too_few)}: a class needs {FEWEST} different clips, and as many others.")
    if data and data.unmeasured:
        lines.append(f"What needs longer clips, or pauses in them: {', '.join(data.unmeasured)}.")
    if data and not data.split_column:
        lines.append("Leaks between splits: the clips name no splits.")
    return lines


def _quoted(labels: list[str]) -> str:
    return first_few([f"“{label}”" for label in labels])


def _bad_files(data: DataAudit) -> Iterator[Cause]:
    if data.silent:
        yield Cause(SILENT, TROUBLE if data.has_stray_silence else DOUBT)
    if data.conflicts:
        yield Cause(CONFLICT, TROUBLE)
    if data.leaking_copies or data.leaking_speakers:
        yield Cause(LEAK, TROUBLE)


def _of_family(family: tuple[Giveaway, ...], grade: Grade) -> Cause:
    return Cause(family[0].kind, grade, family[0].label, giveaways=family)


def _is_about(family: tuple[Giveaway, ...], findings: list[Finding]) -> bool:
    """Whether some giveaways are these findings' trace in the data. A source stays a cause of its own."""
    head = family[0].factor
    relied = {(each.suspect.label, each.suspect.trait or STRAY * (head == STRAY)) for each in findings}
    return head in (*FACTORS, STRAY) and any((each.label, each.factor) in relied for each in family)


def _clears(tested: Finding, giveaway: Giveaway) -> bool:
    """Whether a test shows that the model ignores a named factor. A spectrum may be another cue's trace."""
    is_named = giveaway.factor in FACTORS and FACTORS[giveaway.factor].unit
    is_it = (tested.suspect.label, tested.suspect.trait) == (giveaway.label, giveaway.factor)
    return bool(is_named and is_it and tested.tests and all(each.effect < LEAST_LOW for each in tested.tests))

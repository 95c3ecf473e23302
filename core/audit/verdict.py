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

    The first giveaway stands for the rest. It is `cleared_by` a test that shows that the model ignores it.
    """

    kind: str
    grade: Grade
    label: str = ""
    finding: Finding | None = None
    giveaways: tuple[Giveaway, ...] = ()
    group: Group | None = None
    cleared_by: Finding | None = None

    @property
    def is_ordinary(self) -> bool:
        """Whether it may well be the class's own sound."""
        is_suspicious = self.finding and self.finding.reasons != ()
        return self.grade == NOTHING and not (is_suspicious or any(e.is_suspicious for e in self.giveaways))


def data_of(audit: AnyAudit) -> DataAudit | None:
    return audit if isinstance(audit, DataAudit) else audit.data


def causes_of(audit: AnyAudit) -> list[Cause]:
    """Bad files come first, then what the model relies on, what breaks it, and what is only in the data."""
    data = data_of(audit)
    families = [(each, *data.twins_of(each)) for each in data.findings] if data else []
    causes = list(_bad_files(data)) if data else []
    if isinstance(audit, DataAudit):
        grades = (TROUBLE if any(each.is_trouble for each in family) else DOUBT for family in families)
        return causes + [
            Cause(f[0].kind, g, f[0].label, giveaways=f) for f, g in zip(families, grades, strict=True)
        ]
    for finding in audit.findings:
        own = [family for family in families if _is_about(family, [finding, *audit.twins_of(finding)])]
        families, giveaways = [each for each in families if each not in own], sum(own, ())
        is_doubtful = finding.reasons is None or any(each.is_suspicious for each in giveaways)
        grade = (
            NOTHING
            if finding.mark == "expected"
            else TROUBLE
            if is_trouble(finding)
            else DOUBT
            if is_doubtful
            else NOTHING
        )
        causes.append(Cause(finding.suspect.kind, grade, finding.suspect.label, finding, giveaways))
    wrecked = sorted(
        (each for each in audit.groups if each.is_wrecked), key=lambda each: each.before - each.after
    )
    causes += [
        Cause(BRITTLE, DOUBT, e.label, group=e) for e in reversed({e.edit: e for e in wrecked}.values())
    ]
    for family in families:
        cleared = next((each for each in audit.tested if _clears(each, family[0])), None)
        grade = DOUBT if any(each.is_suspicious for each in family) and not cleared else NOTHING
        causes.append(Cause(family[0].kind, grade, family[0].label, giveaways=family, cleared_by=cleared))
    return sorted(causes, key=lambda each: each.grade == NOTHING)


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
            lines.append(
                f"Short sounds in {_quoted(unsearched)}: a class needs {2 * FEWEST} different clips for that."
            )
        too_few = [label for label in audit.too_few if label not in compared and not audit.is_retest]
        if failed := [f"{kind} for “{label}”" for label, kind in audit.untested]:
            lines.append(f"Whether the model uses {first_few(failed)}: it failed on the edited clips.")
        if untested := [
            c.giveaways[0].about
            for c in causes_of(audit)
            if c.giveaways and c.grade == DOUBT and not c.finding
        ]:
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
        lines.append(
            f"{_quoted(too_few)}: a class needs {FEWEST} different clips, and as many of other classes."
        )
    if data and data.unmeasured:
        lines.append(
            f"{', '.join(data.unmeasured).capitalize()}: most clips are too "
            "short or have no pauses to measure that in."
        )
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


def _is_about(family: tuple[Giveaway, ...], findings: list[Finding]) -> bool:
    """A source or a device stays a cause of its own, since no edit can be all of it."""
    relied = {(each.suspect.label, each.suspect.trait or STRAY) for each in findings}
    is_of_sound = family[0].factor in (*FACTORS, STRAY)
    return is_of_sound and any((each.label, each.factor) in relied for each in family)


def _clears(tested: Finding, giveaway: Giveaway) -> bool:
    """Only a named factor can be cleared. A spectrum that differs may be the trace of something else."""
    is_named = giveaway.factor in FACTORS and FACTORS[giveaway.factor].unit
    is_it = (tested.suspect.label, tested.suspect.trait) == (giveaway.label, giveaway.factor)
    return bool(is_named and is_it and tested.tests and all(each.effect < LEAST_LOW for each in tested.tests))

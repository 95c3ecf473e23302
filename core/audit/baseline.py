"""An audit beside an earlier one: the findings that are new or gone, and the classes that got worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..audio.regions import Region
from ..comparison import Change, Comparison, State, real_loss
from ..tables.sheet import first_few
from .data.result import DataAudit
from .model.result import SNIPPET, SPECTRUM, Answer, Audit, Finding, Mark

_EXPECTED = "It is marked expected."
_OVERLAP = "though the two intervals overlap."


@dataclass(frozen=True)
class AuditChange(Change):
    """With its class, and the kind of finding or of figure."""

    label: str = ""
    kind: str = ""


def compare_audits(old: Audit, new: Audit) -> Comparison:
    """A finding's figure is its effect. Classes are compared on the clips that both audits scored."""
    changes: list[Change] = [*_of_findings(old, new)]
    was = {(each.name, each.label): each for each in old.answers}
    shared = [(was[each.name, each.label], each) for each in new.answers if (each.name, each.label) in was]
    changes += _of_classes(shared, sorted({*old.labels} & {*new.labels}))
    notes = []
    if len(shared) < max(len(old.answers), len(new.answers)):
        notes.append(
            f"The audits share {len(shared):,} labelled clips, of the baseline's {len(old.answers):,} "
            f"and this one's {len(new.answers):,}. Misses and false accepts are compared on those alone."
        )
    if lost := sorted({*old.labels} - {*new.labels}):
        notes.append(f"This audit has no class {first_few(lost)}, which the baseline has.")
    if None not in (old.threshold, new.threshold) and old.threshold != new.threshold:
        notes.append(f"The threshold was {old.threshold:g}, and is now {new.threshold:g}.")
    if old.is_retest or new.is_retest:
        notes.append("One of them is a retest, which looks for nothing new.")
    if any(each.reasons is None for each in old.tested):
        notes.append(
            "An earlier version made the baseline, with fewer tests. A finding may be new only to those: "
            "audit the earlier model again."
        )
    return Comparison(changes, notes)


def marks_from(old: Audit, new: Audit) -> dict[str, Mark]:
    """The baseline's marks, for the same findings in the new audit."""
    return {
        finding.suspect.key: mark
        for finding in new.findings
        if (was := _counterpart(finding, new, old)) and (mark := _standing_for(was, old).mark or was.mark)
    }


def _of_findings(old: Audit, new: Audit) -> Iterator[AuditChange]:
    marks = marks_from(old, new) | new.marks
    figures: tuple[float | None, float | None]
    for finding in new.findings:
        was, suspect = _counterpart(finding, new, old), finding.suspect
        figures = was.effect if was else None, finding.effect
        if was and was.confirmed:
            if _is_above(finding, was) or _is_above(was, finding):
                yield AuditChange(
                    _subject(finding), "changed", *figures, False, "", suspect.label, suspect.kind
                )
        elif was and was.best and not _is_above(finding, was):
            note = f"It was not confirmed before, {_OVERLAP}"
            yield AuditChange(
                _subject(finding), "changed", *figures, False, note, suspect.label, suspect.kind
            )
        else:
            fails = marks.get(suspect.key) != "expected"
            note = "" if fails else _EXPECTED
            yield AuditChange(_subject(finding), "new", *figures, fails, note, suspect.label, suspect.kind)
    for finding in old.findings:
        now, suspect = _counterpart(finding, old, new), finding.suspect
        if not (now and now.confirmed):
            figures = finding.effect, now.effect if now else None
            is_marginal = bool(now and now.best and not _is_above(finding, now))
            note = (
                f"It is not confirmed now, {_OVERLAP}" * is_marginal if now else "Nothing suggested it now."
            )
            state: State = "changed" if is_marginal else "gone"
            yield AuditChange(_subject(finding), state, *figures, False, note, suspect.label, suspect.kind)


def _subject(finding: Finding) -> str:
    return f"the effect on “{finding.suspect.label}” of {finding.about}"


def _standing_for(finding: Finding, audit: Audit) -> Finding:
    return next((each for each in audit.tested if each.suspect.key == finding.twin_of), finding)


def _counterpart(finding: Finding, audit: Audit, other: Audit) -> Finding | None:
    """In the other audit: the same finding if it held up there, or else the same suspect."""
    candidates = [each for each in other.tested if _is_same(finding, each)]
    # Two audits may name one cause differently, as a hum and as something in the background.
    candidates += [
        each
        for twin in audit.twins_of(finding)
        for each in other.findings
        if _is_same(twin, each) and (each.reasons is None or each.is_suspicious == finding.is_suspicious)
    ]
    if finding.suspect.kind == SNIPPET and not finding.is_suspicious:
        # Two searches seldom cut a class's own sound into the same groups.
        candidates += [
            each
            for each in other.tested
            if (each.suspect.label, each.suspect.kind) == (finding.suspect.label, SNIPPET)
            if not each.is_suspicious and not _is_above(finding, each)
        ]
    return min(candidates, key=lambda each: not each.confirmed, default=None)


def _is_above(finding: Finding, other: Finding) -> bool:
    return bool(finding.best and (not other.best or finding.best.low > other.best.high))


def _is_same(finding: Finding, other: Finding) -> bool:
    ours, theirs = finding.suspect, other.suspect
    if (ours.label, ours.kind, ours.trait) != (theirs.label, theirs.kind, theirs.trait):
        return False
    # A class's own sound, however it is marked, is no excuse for a shortcut of the same kind.
    is_judged = other.confirmed and None not in (finding.reasons, other.reasons)
    agree = not is_judged or finding.is_suspicious == other.is_suspicious
    if ours.kind != SNIPPET:
        return (ours.sign == theirs.sign or ours.kind == SPECTRUM) and (
            agree or not (_is_above(finding, other) or _is_above(other, finding))
        )
    shared = [
        any(_overlap(one.where, each.where) for each in theirs.sources if each.name == one.name)
        for one in ours.sources
        if any(each.name == one.name for each in theirs.sources)
    ]
    is_there = 2 * sum(shared) > len(shared)
    return (agree and (is_there or ours.about == theirs.about or finding.about == other.about)) or (
        is_there and len(shared) > 2
    )


def _overlap(one: Region | None, other: Region | None) -> bool:
    if not (one and other):
        return False
    shortest = min(one.end - one.start, other.end - other.start)
    return min(one.end, other.end) - max(one.start, other.start) >= shortest / 2


def _of_classes(shared: Sequence[tuple[Answer, Answer]], labels: Sequence[str]) -> Iterator[AuditChange]:
    """Recall and false accepts, and the accuracy, which shows a loss spread over many classes."""
    figures = {("", "accuracy"): [(was.is_right, now.is_right) for was, now in shared]}
    for label in labels:
        own = [pair for pair in shared if pair[1].label == label]
        others = [pair for pair in shared if label not in (pair[1].label, *pair[1].also)]
        figures[label, "recall"] = [(label in was.heard, label in now.heard) for was, now in own]
        figures[label, "false accepts"] = [
            (label not in was.heard, label not in now.heard) for was, now in others
        ]
    for (label, kind), pairs in figures.items():
        were, are = [was for was, _ in pairs], [now for _, now in pairs]
        if sum(were) != sum(are):
            before, after = (abs((kind == "false accepts") - sum(each) / len(pairs)) for each in (were, are))
            fails = real_loss(were, are, among=len(figures))
            is_doubtful = not fails and sum(are) < sum(were)
            note = "It could be chance." * is_doubtful
            subject = f"the {kind} of “{label}”" if label else "the accuracy"
            yield AuditChange(subject, "changed", before, after, fails, note, label, kind)


def compare_data_audits(old: DataAudit, new: DataAudit) -> Comparison:
    """A giveaway's figure is its AUC. A copy or a speaker that leaks for the first time is new too."""
    before, after = ({(each.label, each.about): each for each in audit.tested} for audit in (old, new))
    changes: list[Change] = []
    for (label, about), each in (before | after).items():
        was, now = before.get((label, about)), after.get((label, about))
        if (is_there := bool(now and now.confirmed)) != bool(was and was.confirmed):
            figures = was.auc if was else None, now.auc if now else None
            subject = f"the AUC for “{label}” from {about}"
            state: State = "new" if is_there else "gone"
            changes.append(AuditChange(subject, state, *figures, is_there, "", label, each.kind))
    for kind, leaks in (
        ("clips", [{name for each in audit.leaking_copies for name in each.names} for audit in (old, new)]),
        ("speakers", [set(audit.leaking_speakers) for audit in (old, new)]),
    ):
        subject = f"{kind} that are in several splits"
        if added := sorted(leaks[1] - leaks[0]):
            changes.append(AuditChange(subject, "new", None, None, True, f"{first_few(added)}.", "", "leak"))
        if removed := sorted(leaks[0] - leaks[1]):
            changes.append(
                AuditChange(subject, "gone", None, None, False, f"{first_few(removed)}.", "", "leak")
            )
    return Comparison(changes)

"""An audit beside an earlier one: the findings that are new or gone, and the classes that got worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..audio.regions import Region
from ..comparison import Change, Comparison, State, lost_classes, unanswered, undecidable
from ..stats import BY_CHANCE, paired_p
from ..tables.sheet import first_few
from .data.result import CONFLICT, LEAK, SILENT, Copies, DataAudit, Giveaway
from .model.result import SNIPPET, SPECTRUM, TRANSPLANT, Answer, Audit, Finding, Mark, Source
from .reading import reading_differences
from .verdict import is_trouble

_EXPECTED = "It is marked expected."
_NO_TROUBLE = "It is not graded as trouble."
_OVERLAP = "though the two intervals overlap."


@dataclass(frozen=True)
class AuditChange(Change):
    """A change with its class, and the kind of finding or of figure."""

    label: str = ""
    kind: str = ""


def compare_audits(old: Audit, new: Audit) -> Comparison:
    """What changed in the effects of all but ordinary findings, and on the clips that both audits scored."""
    by_sound = old.knows_sounds and new.knows_sounds
    was, now = ({(a.digest if by_sound else a.name, a.label): a for a in each.answers} for each in (old, new))
    shared = [(was[key], now[key]) for key in was if key in now]
    lost = [
        each
        for key, each in was.items()
        if key not in now and (each.digest in new.unanswered or each.name in new.skipped)
    ]
    changes = [*_of_findings(old, new), *unanswered(len(lost), len(was))]
    changes += [*_of_classes(shared, sorted({*old.labels} & {*new.labels})), *_of_worst_group(old, new)]
    if old.data and new.data:
        changes += _of_bad_files(old.data, new.data)
    obstacles = [
        *reading_differences(old.model, old.threshold, new.model, new.threshold),
        *lost_classes((label for _, label in was), (a.label for a in [*lost, *(a for a, _ in shared)])),
        *_not_searched(old, new),
    ]
    if not any(each.fails for each in changes) and any(a.is_right > b.is_right for a, b in shared):
        obstacles += undecidable([a.heard for a, _ in shared], [b.heard for _, b in shared])
    notes = []
    if len(shared) < max(len(was), len(now)):
        notes.append(
            f"The audits share {len(shared):,} labelled clips, of the baseline's {len(was):,} "
            f"and this one's {len(now):,}. Misses and false accepts are compared on those alone."
            + " The older audit knows its clips only by their names."
            * (old.knows_sounds != new.knows_sounds)
        )
    if old.is_retest:
        notes.append("The baseline is a retest, which looked for nothing new.")
    if any(each.reasons is None for each in old.tested):
        notes.append(
            "An earlier version made the baseline, with fewer tests. A finding may be new only to those: "
            "audit the earlier model again."
        )
    return Comparison(changes, notes, obstacles)


def _of_worst_group(old: Audit, new: Audit) -> Iterator[AuditChange]:
    """The change in the worst group: a class under a mild edit, or other classes' clips with an old cue."""
    groups = [{(g.label, g.edit, g.level): g.after for g in audit.groups} for audit in (old, new)]
    both = [(groups[0][key], groups[1][key]) for key in groups[0] if key in groups[1]]
    for finding in filter(is_trouble, old.findings):
        again = next((each for each in new.tested if each.suspect.key == finding.suspect.key), None)
        if again := again or _counterpart(finding, old, new):
            rights = [{t.name: t.right for t in each.tests}.get(TRANSPLANT) for each in (finding, again)]
            both += [(rights[0], rights[1])] if rights[0] is not None and rights[1] is not None else []
    before, after = np.min(both or [(0, 0)], axis=0).tolist()
    if before != after:
        subject = "the accuracy of the worst group"
        yield AuditChange(subject, "changed", before, after, False, kind="worst group")


def _not_searched(old: Audit, new: Audit) -> Iterator[str]:
    """Where a new shortcut would have gone unseen."""
    if new.is_retest:
        yield "This is a retest, which looks for nothing new. Run a full audit."
        return
    compared, comparing = ({each.suspect.label for each in audit.tested} for audit in (old, new))
    dwindled = [
        label
        for label in new.too_few
        if label in old.labels and (label not in old.too_few or label in compared - comparing)
    ]
    if dwindled:
        yield (
            f"There are now too few clips to look for the shortcuts of {first_few(dwindled)}. "
            "Give the same clips as before, or make a new baseline."
        )
    tested = {(each.suspect.label, each.suspect.kind) for each in old.tested}
    # A model that takes only one length fails some tests every time, and so did its baseline.
    is_complete = old.knows_sounds and not old.untested
    failed = [
        f"{kind} for “{label}”" for label, kind in new.untested if is_complete or (label, kind) in tested
    ]
    if failed := failed + sorted({e.edit for e in old.groups} - {e.edit for e in new.groups}):
        yield (
            f"The model failed on the edited clips that test {first_few(failed)}. "
            "Mend the model, or make a new baseline."
        )


def marks_from(old: Audit, new: Audit) -> dict[str, Mark]:
    """The baseline's marks, for the same findings in the new audit."""
    return {
        finding.suspect.key: mark
        for finding in new.findings
        if (was := _counterpart(finding, new, old)) and (mark := _standing_for(was, old).mark or was.mark)
    }


def _of_findings(old: Audit, new: Audit) -> Iterator[AuditChange]:
    marks = marks_from(old, new) | new.marks
    # A cue that has spread to another class is one finding, but it is new trouble.
    spread = [t for f in new.findings for t in new.twins_of(f) if f.suspect.trait and _cue(t) == _cue(f)]
    for finding in (*new.findings, *spread):
        was, mark = _counterpart(finding, new, old), marks.get(finding.twin_of or finding.suspect.key)
        if finding.is_ordinary:
            continue
        if was and was.confirmed:
            if _is_above(finding, was) or _is_above(was, finding):
                yield _change(finding, "changed", was, finding)
        elif was and was.best and not _is_above(finding, was):
            yield _change(finding, "changed", was, finding, f"It was not confirmed before, {_OVERLAP}")
        else:
            note = _EXPECTED if mark == "expected" else "" if is_trouble(finding) else _NO_TROUBLE
            yield replace(_change(finding, "new", was, finding, note), fails=not note)
    for finding in (each for each in old.findings if not each.is_ordinary):
        if not (now := _counterpart(finding, old, new)):
            yield _change(finding, "gone", finding, None, "Nothing suggested it now.")
        elif not now.confirmed and now.best and not _is_above(finding, now):
            yield _change(finding, "changed", finding, now, f"It is not confirmed now, {_OVERLAP}")
        elif not now.confirmed:
            yield _change(finding, "gone", finding, now)


def _change(
    of: Finding, state: State, was: Finding | None, now: Finding | None, note: str = ""
) -> AuditChange:
    before, after = (each.effect if each else None for each in (was, now))
    subject = f"the effect on “{of.suspect.label}” of {of.about}"
    return AuditChange(subject, state, before, after, False, note, of.suspect.label, of.suspect.kind)


def _cue(finding: Finding) -> tuple[str, int]:
    return finding.suspect.trait, finding.suspect.sign


def _standing_for(finding: Finding, audit: Audit) -> Finding:
    return next((each for each in audit.tested if each.suspect.key == finding.twin_of), finding)


def _counterpart(finding: Finding, audit: Audit, other: Audit) -> Finding | None:
    """The same finding in the other audit if it held up there, or else the same suspect."""
    candidates = [each for each in other.tested if _is_same(finding, each)]
    # Two audits may name one cause differently, as a hum and as something in the background.
    candidates += [
        each
        for twin in audit.twins_of(finding)
        for each in other.findings
        if _is_same(twin, each) and (each.reasons is None or each.is_suspicious == finding.is_suspicious)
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
        any(_overlap(one.where, each.where) for each in theirs.sources if _is_one_clip(each, one))
        for one in ours.sources
        if any(_is_one_clip(each, one) for each in theirs.sources)
    ]
    is_there = 2 * sum(shared) > len(shared)
    is_alike = bool(ours.timbre) and (ours.timbre == theirs.timbre or finding.timbre == other.timbre)
    return (agree and (is_there or is_alike)) or (is_there and len(shared) > 2)


def _is_one_clip(one: Source, other: Source) -> bool:
    return one.digest == other.digest if one.digest and other.digest else one.name == other.name


def _overlap(one: Region | None, other: Region | None) -> bool:
    if not (one and other):
        return False
    shortest = min(one.end - one.start, other.end - other.start)
    return min(one.end, other.end) - max(one.start, other.start) >= shortest / 2


def _of_classes(shared: Sequence[tuple[Answer, Answer]], labels: Sequence[str]) -> Iterator[AuditChange]:
    """Recall and false accepts, and the accuracy, which shows a loss spread over many classes."""
    if not shared:
        return

    def is_right(answer: Answer, label: str, kind: str) -> float:
        if kind == "accuracy":
            return answer.is_right
        if kind == "recall":
            return label in answer.heard if answer.label == label else np.nan
        return np.nan if label in (answer.label, *answer.also) else label not in answer.heard

    figures = [("", "accuracy"), *((label, kind) for label in labels for kind in ("recall", "false accepts"))]
    rights = np.array(
        [[[is_right(a, *figure) for figure in figures] for a in pair] for pair in shared], float
    )
    losses = rights[:, 0] - rights[:, 1]
    chances = paired_p(np.nan_to_num(losses))[0]
    for column, (label, kind) in enumerate(figures):
        were, are = rights[~np.isnan(losses[:, column]), :, column].T.tolist()
        if sum(were) != sum(are):
            before, after = (abs((kind == "false accepts") - sum(each) / len(each)) for each in (were, are))
            fails = bool(chances[column] <= BY_CHANCE)
            is_doubtful = not fails and sum(are) < sum(were)
            note = "It could be chance." * is_doubtful
            subject = f"the {kind} of “{label}”" if label else "the accuracy"
            yield AuditChange(subject, "changed", before, after, fails, note, label, kind)


def compare_data_audits(old: DataAudit, new: DataAudit) -> Comparison:
    """What changed in the giveaways' AUCs, and in the bad files."""
    changes: list[Change] = []
    sides: list[tuple[DataAudit, DataAudit, State]] = [(new, old, "new"), (old, new, "gone")]
    for audit, other, state in sides:
        for each in audit.findings:
            family = [each, *audit.twins_of(each)]
            was = [g for g in other.tested if g.confirmed and g.key in {twin.key for twin in family}]
            # Trouble is new unless the class's own giveaway was suspicious already.
            fails = state == "new" and any(_is_new_trouble(twin, was) for twin in family)
            if fails or not was:
                there = next((g.auc for g in other.tested if g.key == each.key), None)
                before, after = (there, each.auc) if state == "new" else (each.auc, there)
                subject = f"how well {each.about} tells “{each.label}”"
                note = _NO_TROUBLE * (state == "new" and not fails)
                changes.append(AuditChange(subject, state, before, after, fails, note, each.label, each.kind))
    return Comparison([*changes, *_of_bad_files(old, new)], obstacles=list(_not_checked(old, new)))


def _is_new_trouble(giveaway: Giveaway, before: Sequence[Giveaway]) -> bool:
    return giveaway.is_trouble and not any(e.label == giveaway.label and e.is_suspicious for e in before)


def _of_bad_files(old: DataAudit, new: DataAudit) -> Iterator[AuditChange]:
    by_sound = all(each.digests for each in (*old.copies, *new.copies))

    def files(groups: Sequence[Copies]) -> dict[str, str]:
        return {(e.digests if by_sound else e.names)[at]: n for e in groups for at, n in enumerate(e.names)}

    both = old, new
    speakers = [{name: name for name in each.leaking_speakers} for each in both]
    kinds = {
        "clips that are in several splits": (LEAK, [files(each.leaking_copies) for each in both]),
        "speakers that are in several splits": (LEAK, speakers),
        "recordings with several labels": (CONFLICT, [files(each.conflicts) for each in both]),
    }
    for subject, (kind, (before, after)) in kinds.items():
        if added := sorted(after[key] for key in after.keys() - before):
            yield AuditChange(subject, "new", None, None, True, f"{first_few(added)}.", "", kind)
        if removed := sorted(before[key] for key in before.keys() - after):
            yield AuditChange(subject, "gone", None, None, False, f"{first_few(removed)}.", "", kind)
    if old.knows_silence and len(new.silent) > len(old.silent):  # one silence is like another
        note = f"There are {len(new.silent):,}, and there were {len(old.silent):,}."
        yield AuditChange("silent files", "new", None, None, new.has_stray_silence, note, "", SILENT)


def _not_checked(old: DataAudit, new: DataAudit) -> Iterator[str]:
    """The clips may change, since that is what this gate is for. But what was checked must still be."""
    checked, checking = ({*audit.clips} - {*audit.too_few} for audit in (old, new))
    if lost := sorted(checked - checking):
        yield (
            f"The baseline checked {first_few(lost)}, of which too few clips could be used now. "
            "Bring them back, or make a new baseline."
        )
    elif not (checking or new.split_column):
        yield "No class has enough clips to be checked, and there are no splits to leak. Add clips."
    had_speakers = old.names_speakers or old.speakers_apart or old.leaking_speakers
    unnamed = {
        "splits": old.split_column and not new.split_column,
        "speakers": had_speakers and new.names_speakers is False,
    }
    for what in filter(unnamed.get, unnamed):
        yield f"The baseline's clips named their {what}, and these do not. Name them, or make a new baseline."

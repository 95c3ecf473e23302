"""Findings that are one thing found twice, and the order in which findings are listed."""

from collections.abc import Sequence
from dataclasses import replace

from .general import GENERAL
from .result import BACKGROUND, EDGES, LEAST_EFFECT, SNIPPET, TRANSPLANT, Finding
from .traits import TRAITS

_ISOLATES = 0.7  # of a general test's effect, for a cause to be named in its place
_SAME_BAND = 0.7  # the share of two bands that both cover
_SILENCES = (EDGES, "lead", "tail")
_FAR_LESS = 0.25
_COMPARABLE = 0.5  # of a finding's effect, for another to stand for it


def in_order(tested: Sequence[Finding]) -> list[Finding]:
    """The suspicious first, then the strongest."""
    return sorted(
        tested,
        key=lambda each: (
            not each.confirmed,
            each.twin_of is not None,
            not each.is_suspicious,
            -each.best.low if each.best else 1,
        ),
    )


def with_twins_merged(tested: Sequence[Finding]) -> list[Finding]:
    """A finding that another accounts for stays among those tested, and names that one.

    If only the twin is suspicious, the one that stands for it takes over its reasons.
    """
    confirmed = [each for each in in_order(tested) if each.confirmed]
    heads: dict[str, str] = {}

    def head(key: str) -> str:
        return head(heads[key]) if key in heads else key

    for stands_for in (_sounds_like, _is_accounted_for_by, _is_mirrored_by):
        for finding in reversed(confirmed):
            key = finding.suspect.key
            others = (each for each in confirmed if head(each.suspect.key) != key and key not in heads)
            if other := next((each for each in others if stands_for(finding, each)), None):
                heads[key] = other.suspect.key

    def merged(finding: Finding) -> Finding:
        if (key := finding.suspect.key) in heads:
            return replace(finding, twin_of=head(key))
        borrowed = (
            f"The same edit passes on {each.about}. {' '.join(each.reasons or ())}"
            for each in confirmed
            if each.is_suspicious and head(each.suspect.key) == key
        )
        return finding if finding.is_suspicious else replace(finding, reasons=tuple(borrowed))

    return in_order(list(map(merged, tested)))


def _sounds_like(finding: Finding, other: Finding) -> bool:
    """One sound may be cut into several groups of snippets, by what else is heard with it."""
    if (finding.suspect.label, finding.suspect.kind) != (other.suspect.label, other.suspect.kind):
        return False
    if not (finding.timbre and other.timbre):
        return False
    if finding.timbre.is_a_glide:  # cut early or late, a glide has another middle
        return finding.timbre.shape == other.timbre.shape
    if finding.timbre == other.timbre or not (finding.band and other.band and other.is_suspicious):
        return finding.timbre == other.timbre
    lows, highs = (
        sorted([finding.band.low_hz, other.band.low_hz]),
        sorted([finding.band.high_hz, other.band.high_hz]),
    )
    return highs[0] - lows[1] >= _SAME_BAND * (highs[1] - lows[0])


def _is_mirrored_by(finding: Finding, other: Finding) -> bool:
    """One class's lack of what another class has. But if the lack wins far more clips, it is the cue."""
    ours, theirs = finding.suspect, other.suspect
    is_opposite = (ours.trait, ours.sign) == (theirs.trait, -theirs.sign) and ours.label != theirs.label
    if not (ours.trait and is_opposite and other.is_suspicious):
        return False
    present = TRAITS[ours.trait].present if ours.trait in TRAITS else 1
    having, lacking = (other, finding) if theirs.sign == present else (finding, other)
    is_the_lack = having.effect < _COMPARABLE * lacking.effect or _given(having) < _FAR_LESS * _given(lacking)
    return is_the_lack == (lacking is other)


def _is_accounted_for_by(finding: Finding, other: Finding) -> bool:
    """Hiss adds treble, so a class with hiss has more treble. But more treble is no hiss."""
    ours, theirs = finding.suspect, other.suspect
    if ours.label != theirs.label or ours.kind == SNIPPET:
        return False
    if finding.is_suspicious > other.is_suspicious:
        # What could only be taken away is not isolated. A general test that passes it on stands for it.
        is_passed_on = ours.trait in TRAITS and theirs.trait in GENERAL and ours.trait in other.accounts_for
        return is_passed_on and _given(finding) < _FAR_LESS * _given(other)
    # A background fills the silence, so less silence never stands for it.
    if theirs.sign < 0 and theirs.trait in _SILENCES and ours.trait not in _SILENCES:
        return False
    is_mutual = ours.trait in other.accounts_for and theirs.trait in finding.accounts_for
    if is_mutual and finding.is_suspicious == other.is_suspicious:
        if (ours.trait in GENERAL) == (theirs.trait in GENERAL):
            return (_given(other), other.effect) >= (_given(finding), finding.effect)
        named, general = (other, finding) if ours.trait in GENERAL else (finding, other)
        isolates = _given(named) >= max(_ISOLATES * _given(general), LEAST_EFFECT)
        return isolates == (named is other)
    if other.effect < _COMPARABLE * finding.effect:
        return False
    # Edges that are no longer than usual count for what runs through them, if that can be given as well.
    if ours.kind == EDGES and (not finding.is_suspicious or (ours.sign < 0 and theirs.kind == BACKGROUND)):
        return other.is_suspicious and theirs.kind != SNIPPET and _given(other) >= _FAR_LESS * _given(finding)
    is_isolated = theirs.kind != SNIPPET and _given(other) >= _COMPARABLE * _given(finding)
    return (is_isolated or other.is_suspicious) and ours.trait in other.accounts_for


def _given(finding: Finding) -> float:
    """Any damage may take a class away, so only giving a trait to other clips can isolate it."""
    return next((each.effect for each in finding.tests if each.name == TRANSPLANT), 0.0)

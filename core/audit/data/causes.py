"""From the clips' measures to one giveaway for each cause, with its picture and its sounds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...corpora.clip_set import Listed
from ...progress import Progress
from ..contrast import HALF, PAIRS_MEASURED, Contrast, accounts_for, are_of_one_length, twins
from ..factors import FACTORS, TELLS_CLEARLY, side_of
from ..model.parts import Parts
from ..model.result import SPECTRUM
from ..picture import Picture, range_line
from ..sounds import Sound, as_sounds, excerpt
from .giveaways import LabelTest, auc_of, confirmed_among, label_tests
from .measures import Measured, Value
from .result import COLUMN, MARGIN, STRAY, TELLS, Giveaway

_NAMES = {"rate": "the sample rate", "codec": "the file's format", STRAY: "a sound that stands out"}
_MOST_EDITED, _MOST_SHOWN, _HEARD = 24, 12, 2  # giveaways, and clips of each side


@dataclass(frozen=True)
class Sample:
    """The clips that are checked, with their `values` for each check. `groups` are tested apart."""

    rows: Sequence[tuple[Listed, Measured]]
    values: dict[str, list[Value]]
    groups: Sequence[str]
    load: Callable[[str], Clip]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([each.label for each, _ in self.rows])


@dataclass(frozen=True, eq=False)
class _Check:
    """One check's result for one class. `own` and `others` are rows with a value, the most typical first."""

    key: str
    test: LabelTest
    own: list[int]
    others: list[int]


def giveaways_in(
    sample: Sample, classes: Sequence[str], rng: np.random.Generator, progress: Progress
) -> tuple[list[Giveaway], tuple[str, ...]]:
    """All that was tested, causes first, and the names of the checks that had too little to measure."""
    if not sample.values:
        return [], ()
    parts = lru_cache(8 * PAIRS_MEASURED)(lambda row: Parts(sample.load(sample.rows[row][0].name)))
    groups = np.unique(sample.groups, return_inverse=True)[1]
    held, cleared = list[tuple[Giveaway, _Check]](), list[Giveaway]()
    for key, results in label_tests(sample.values, sample.labels, groups, classes, rng, progress).items():
        checks = {each.label: _check(sample, key, each) for each in results}
        found = {
            label: _giveaway(sample, each, parts)
            for label, each in checks.items()
            if each.own and each.others
        }
        # Two classes are told equally well. The one that has the thing is named, not the one that lacks it.
        ordered = sorted(found, key=lambda label: (-round(found[label].auc, 6), _is_a_lack(found[label])))
        tests = [checks[label].test for label in ordered]
        holding = list(confirmed_among(tests, sample.labels, _bar(key) - MARGIN))
        held += [(replace(found[each.label], confirmed=True), checks[each.label]) for each in holding]
        cleared += [] if holding else [found[label] for label in ordered[:1]]
    progress("Tracing the giveaways to their causes", 0, 1)
    order = list(sample.values)
    order.sort(key=lambda key: key in FACTORS or key == STRAY)  # a source or a device is the deeper cause
    held.sort(key=lambda both: (_is_a_lack(both[0]), order.index(both[1].key), -both[0].auc))
    heads = twins(len(held), _mediation(sample, held, parts))
    weights = defaultdict[int, float](float)
    for number, (each, _) in enumerate(held):
        weights[heads.get(number, number)] += each.auc - 0.5
    ranked = sorted(weights, key=lambda number: (held[number][1].key in (*FACTORS, STRAY), -weights[number]))
    causes = [
        _shown(sample, *held[number], parts) if place < _MOST_SHOWN else held[number][0]
        for place, number in enumerate(ranked)
    ]
    unmeasured = (key for key, cells in sample.values.items() if cells.count(None) > HALF * len(cells))
    return [
        *causes,
        *(replace(held[twin][0], twin_of=held[head][0].key) for twin, head in heads.items()),
        *sorted(cleared, key=lambda each: -each.auc),
    ], tuple(map(_name, unmeasured))


def _name(key: str) -> str:
    return FACTORS[key].name if key in FACTORS else _NAMES.get(key, f"the column “{key.partition(' ')[2]}”")


def _bar(key: str) -> float:
    return FACTORS[key].bar if key in FACTORS else TELLS_CLEARLY if key == STRAY else TELLS


def _is_a_lack(giveaway: Giveaway) -> bool:
    return giveaway.sign != (FACTORS[giveaway.factor].present if giveaway.factor in FACTORS else 1)


def _check(sample: Sample, key: str, test: LabelTest) -> _Check:
    """A test with its rows. A class in which most clips have no value gets none, as nothing can be said."""
    best_first = np.argsort(-test.scores, kind="stable").tolist()
    known = [row for row in best_first if sample.values[key][row] is not None]
    own = [row for row in known if sample.labels[row] == test.label]
    others = [row for row in known if sample.labels[row] != test.label]
    middle = np.median(test.scores[others or [0]])
    others.sort(key=lambda row: abs(test.scores[row] - middle))
    return _Check(key, test, own * bool(len(own) >= HALF * np.sum(sample.labels == test.label)), others)


def _giveaway(sample: Sample, check: _Check, parts: Callable[[int], Parts]) -> Giveaway:
    key, test, sign, detail = check.key, check.test, 1, ""
    own, others = ([sample.values[key][row] for row in side] for side in (check.own, check.others))
    if isinstance(own[0], str):
        shares = {
            each: [side.count(each) / len(side) for side in (own, others)] for each in dict.fromkeys(own)
        }
        value = max(shares, key=lambda each: shares[each][0] - shares[each][1])
        cell, (ours, theirs) = f"“{value}”" if value else "empty", shares[value]
        detail = f"It is {cell} for {ours:.0%} of the class's clips, and for {theirs:.0%} of the others."
    elif key in FACTORS and not FACTORS[key].unit:
        if test.auc >= _bar(key) - MARGIN:
            sign = side_of(
                key, *([parts(row) for row in side[:PAIRS_MEASURED]] for side in (check.own, check.others))
            )
    else:
        numbers = [np.array(side, dtype=float) for side in (own, others)]
        gap = np.ravel(numbers[0].mean(axis=0) - numbers[1].mean(axis=0))
        sign = 1 if gap[np.abs(gap).argmax()] >= 0 else -1
    factor, column = (COLUMN, key.partition(" ")[2]) if key.startswith(f"{COLUMN} ") else (key, "")
    kind = "level" if key == "loudness" else FACTORS[key].kind if key in FACTORS else factor
    figures = test.auc, test.shuffled, test.p
    return Giveaway(
        test.label, kind, _name(key), *figures, False, detail, (), column, factor, sign, _bar(key)
    )


def _mediation(
    sample: Sample, held: Sequence[tuple[Giveaway, _Check]], parts: Callable[[int], Parts]
) -> Callable[[int, int], bool]:
    """Whether one giveaway accounts for another. A factor is evened out by its edit, and a word by strata."""
    strongest = sorted(range(len(held)), key=lambda number: -held[number][0].auc)[:_MOST_EDITED]
    spectra = {each.label: number for number, (each, _) in enumerate(held) if each.factor == SPECTRUM}

    @cache
    def contrast(number: int) -> Contrast | None:
        check = held[number][1]
        if check.key not in FACTORS or not (measure := FACTORS[check.key].outside):
            return None
        sides = ([sample.values[check.key][row] for row in side] for side in (check.own, check.others))
        return Contrast(measure, *(np.array(side, dtype=float).reshape(len(side), -1) for side in sides))

    @cache
    def pairs(number: int) -> list[tuple[Parts, Parts]]:
        """Clips like the class and unlike it, of which one was edited to be so."""
        (giveaway, check), own_contrast = held[number], contrast(number)
        if not own_contrast or number not in strongest:
            return []
        factor, step = FACTORS[check.key], max(1, len(check.own) * 3 // 4 // PAIRS_MEASURED)
        own, others = (
            [parts(row) for row in side[:PAIRS_MEASURED]] for side in (check.own[::step], check.others)
        )
        keeps_length = are_of_one_length([*own, *others])

        def given(host: Parts, donor: Parts) -> Parts:
            return Parts(own_contrast.given(factor, host, donor, keeps_length=keeps_length))

        both = zip(own, others, strict=False)
        if giveaway.sign in factor.can_go:
            return [(given(theirs, ours), theirs) for ours, theirs in both]
        return [(ours, given(ours, theirs)) for ours, theirs in both]

    def explains(one: int, other: int) -> bool:
        (cause, check), (effect, its) = held[one], held[other]
        cells = sample.values[check.key]
        if check.key == its.key:
            return True
        if isinstance(cells[check.own[0]], str):
            return _within(cells, its.test, sample.labels) - 0.5 <= HALF * (effect.auc - 0.5)
        # A stray sound has no edit, and neither it nor a spectrum names a cause, so the better teller stands.
        if its.key == STRAY or (check.key == STRAY and its.key in FACTORS and not FACTORS[its.key].unit):
            return cause.label == effect.label and cause.auc >= effect.auc
        if not (its_contrast := contrast(other)) or effect.is_suspicious > cause.is_suspicious:
            return False
        # The treble and the bass are parts of the spectrum, so what accounts for that accounts for them.
        whole = spectra.get(effect.label) if effect.kind == "bandwidth" != cause.kind else None
        if whole is not None and whole != one and explains(one, whole):
            return True
        return accounts_for(pairs(one), its_contrast, of_one_class=cause.label == effect.label)

    return explains


def _within(cells: Sequence[Value], test: LabelTest, labels: np.ndarray) -> float:
    """The AUC among clips that have the same word."""
    is_own, words = labels == test.label, np.array(cells, dtype=object)
    strata = [words == each for each in set(words[is_own])]
    pairs = [int(is_own[rows].sum() * (~is_own[rows]).sum()) for rows in strata]
    aucs = [auc_of(test.scores[rows, None], is_own[rows, None])[0] for rows in strata]
    return float(np.average(aucs, weights=pairs)) if any(pairs) else 0.5


def _shown(sample: Sample, giveaway: Giveaway, check: _Check, parts: Callable[[int], Parts]) -> Giveaway:
    cells, rows, factor = sample.values[check.key], [*check.own, *check.others], FACTORS.get(check.key)
    by_class = {
        str(label): [row for row in rows if sample.labels[row] == label]
        for label in dict.fromkeys(sample.labels[rows])
    }
    if isinstance(cells[rows[0]], str):
        picture = Picture(
            giveaway.about,
            words={k: dict(Counter(str(cells[row]) for row in own)) for k, own in by_class.items()},
        )
    else:
        is_plain, unit = isinstance(cells[rows[0]], float), factor.unit if factor else ""
        numbers = np.array(cells, dtype=float) if is_plain else check.test.scores.round(3)
        axis = (
            f"{giveaway.about}{f', {unit}' * bool(unit)}" if is_plain else f"likeness to “{giveaway.label}”"
        )
        picture = Picture(axis, {label: numbers[own].tolist() for label, own in by_class.items()})
        if is_plain:
            giveaway = replace(
                giveaway, detail=range_line(numbers[check.own].tolist(), numbers[check.others].tolist(), unit)
            )
    return replace(giveaway, picture=picture, gallery=_gallery(sample, check, parts))


def _gallery(sample: Sample, check: _Check, parts: Callable[[int], Parts]) -> tuple[Sound, ...]:
    """Clips from both sides. What is faint or brief is played by itself."""
    rows, factor = [*check.own[:_HEARD], *check.others[:_HEARD]], FACTORS.get(check.key)
    clips = [factor.to_hear(parts(row).clip) if factor else parts(row).clip for row in rows]
    if check.key == STRAY:
        own, others = (
            np.median(np.array([sample.values[STRAY][row] for row in side]), axis=0)
            for side in (check.own, check.others)
        )
        times = [sample.rows[row][1].stray_at[int(np.argmax(own - others))] for row in rows]
        clips = [
            excerpt(clip, Region(max(0, at - 0.3), at + 0.3)) for clip, at in zip(clips, times, strict=True)
        ]
    return as_sounds(list(map(excerpt, clips)), sample.labels[rows].tolist())

"""An explanation in plain words. Everything here is plain text: whoever shows it escapes it."""

from collections.abc import Callable, Sequence

from scipy.special import expit

from ...audio.regions import Region
from ...explain.explanation import Explanation
from ...explain.peaks import peak_runs
from ...explain.settings import AUTO, FILLS, METHODS
from ...models.sources import short_name
from ..wording import percent
from .view import View

_AGREEMENT = ((0.9, "agrees closely with"), (0.75, "mostly agrees with"), (0.6, "agrees only weakly with"))
_ROLES = {
    "necessary and enough": ("is necessary, and enough by itself", "are each necessary, and enough alone"),
    "necessary": ("is necessary", "are each necessary"),
    "enough": ("is enough by itself", "are each enough alone"),
    "against": ("counts against it", "count against it"),
}
_ALWAYS_NAMED = 3
_TRAITS: tuple[Callable[[Explanation], str], ...] = (
    lambda result: result.target,
    lambda result: METHODS[result.settings.method],
    lambda result: FILLS.get(result.settings.fill, ""),
    lambda result: short_name(result.model.source),
    lambda result: f"{result.settings.queries:,} queries",
    lambda result: f"{result.settings.segment_seconds * 1000:g} ms",
    lambda result: f"p {'/'.join(map(str, result.settings.p))}",
    lambda result: f"d {'/'.join(map(str, result.settings.d))}",
    lambda result: f"seed {result.settings.seed}",
)


def headline(result: Explanation) -> str:
    score = percent(result.probability)
    says = f"The model says “{result.target}” ({score})"
    if result.probability < 0.5 and (result.model.activation == "sigmoid" or len(result.logits) == 1):
        says = f"The model does not hear “{result.target}” ({score})"
    elif result.model.activation != "sigmoid" and result.target_index != result.logits.argmax():
        says = f"The model does not say “{result.target}” ({score})"
    if result.window:
        says += f" at {_spans([result.window], result.segment_seconds)}, its best window"
    if peaks := _headline_regions(result):
        return f"{says}. That depends most on {_spans(peaks, result.segment_seconds)}."
    return f"{says}, but no moment stands out."


def evidence(view: View) -> list[str]:
    """Sentences that back the headline up."""
    if view.result is None:
        return []
    sentences = _roles(view.result)
    if "removed" in view.scores and view.result.importance.any():
        removed = view.result.most_important(view.share).mean()
        score = percent(view.scores["removed"])
        sentences.append(f"Without the most important {removed:.0%} of the clip, it gives {score}.")
    if (auc := view.result.auc(view.truth)) is not None:
        agrees = next((words for least, words in _AGREEMENT if auc >= least), "does not agree with")
        sentences.append(
            f"The curve {agrees} the ground truth: AUC {auc:.2f}, where 1 is perfect and 0.5 is chance."
        )
    return sentences


def trust_note(result: Explanation) -> str:
    """Empty for the paper's methods."""
    if (trust := result.trust) is None:
        return ""
    sentences = []
    if trust.stability is not None:
        sentences.append(f"Stability {trust.stability:.2f}, where 1 means that a rerun gives the same curve.")
    if trust.deletion and trust.insertion:
        without, alone = (
            f"{percent(expit(each.top))} (random parts: {percent(expit(each.random))})"
            for each in (trust.deletion, trust.insertion)
        )
        sentences.append(f"Masking its top parts leaves {without}, and keeping only them gives {alone}.")
    return " ".join(sentences)


def method_note(result: Explanation) -> str:
    settings = result.settings
    if settings.method == AUTO:
        heard = "windows, whole or masked," if result.window else "copies of the clip,"
        segments = f"with segments of {settings.segment_seconds * 1000:g} ms"
        return f"Auto asked about {result.queries:,} {heard} {segments}. {trust_note(result)}".strip()
    fit = (
        ""
        if result.fidelity is None
        else f" It predicts unseen masks with R² {max(result.fidelity, -1):.2f}."
    )
    return (
        f"{METHODS[settings.method]} fitted to {settings.queries:,} copies of the clip, with segments of "
        f"{settings.segment_seconds * 1000:g} ms masked by {FILLS[settings.fill]}.{fit}"
    )


def curve_names(results: Sequence[Explanation]) -> list[str]:
    """Class, method and fill, and whatever else tells these results apart."""
    traits = [
        trait
        for position, trait in enumerate(_TRAITS)
        if position < _ALWAYS_NAMED or len({trait(result) for result in results}) > 1
    ]
    return [" · ".join(filter(None, (trait(result) for trait in traits))) for result in results]


def peak_regions(result: Explanation) -> list[Region]:
    """The few heaviest runs of high importance, in order of time."""
    edges = result.segments.edges.tolist()
    return [Region(edges[run.start], edges[run.stop]) for run in peak_runs(result.importance)]


def _headline_regions(result: Explanation) -> list[Region]:
    is_refuted = result.trust and result.trust.beats_random is False
    return [] if is_refuted else peak_regions(result)


def _roles(result: Explanation) -> list[str]:
    moments = result.trust.moments if result.trust else ()
    sentences, in_headline = [], _headline_regions(result)
    for role, (one, several) in _ROLES.items():
        if regions := [Region(each.start, each.end) for each in moments if each.role == role]:
            those, verb = ("Those parts", several) if regions[1:] else ("That part", one)
            is_repeat = regions == in_headline
            sentences.append(f"{those if is_repeat else _spans(regions, result.segment_seconds)} {verb}.")
    return sentences


def _spans(regions: Sequence[Region], segment_seconds: float) -> str:
    digits = 1 if round(segment_seconds, 1) == segment_seconds else 2
    *first, last = (f"{region.start:.{digits}f}–{region.end:.{digits}f} s" for region in regions)
    return f"{', '.join(first)} and {last}" if first else last

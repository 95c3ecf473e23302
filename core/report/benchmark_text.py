"""A benchmark in plain words and tables. Everything here is plain text: whoever shows it escapes it."""

from collections.abc import Sequence

import pandas as pd

from ..benchmark.mixing import SYNTHESIZER
from ..benchmark.request import BenchmarkCost
from ..benchmark.result import BASELINES, TRIMS, Run
from ..benchmark.summary import (
    Curve,
    Lead,
    aucs,
    auto_passes,
    auto_queries,
    best_curve,
    lead,
    method_orders,
    standings,
)
from ..benchmark.tasks import TASKS
from ..explain.settings import FILLS, METHODS
from ..models.sources import short_name
from ..tables.sheet import count_of
from .escape import for_spreadsheet
from .wording import rough_duration

TITLES = METHODS | BASELINES
_LOUDNESS = ("loudness", None)
_TIE = 0.0005  # less than the last digit shown


def curve_title(curve: Curve) -> str:
    method, fill = curve
    return f"{TITLES[method]}, {FILLS[fill]}" if fill in FILLS else TITLES[method]


def short_title(curve: Curve) -> str:
    """A curve's title for where there is little room, as on a phone."""
    return curve_title(curve).replace("Random forest", "Forest").replace(" (LIME)", "").replace("Kernel ", "")


def headline(run: Run) -> str:
    """The run in a sentence. It calls no curve the best if another ties with it, or a baseline beats it."""
    method, fill = best = best_curve(run)
    means = {curve: values.mean() for curve, values in aucs(run).items()}
    auc, others = means[best], [curve for curve in means if curve != best and curve[0] not in BASELINES]
    name = f"{TITLES[method]} with {FILLS[fill]}" if fill else TITLES[method]
    baseline = max(((each, None) for each in BASELINES), key=means.__getitem__)
    if means[baseline] - auc >= _TIE:
        which = "is the best explainer" if others else "scores"
        which = "ties as the best explainer" if any(auc - means[each] < _TIE for each in others) else which
        lower = "loudness alone" if baseline == _LOUDNESS else "a random curve"
        return f"{name} {which}{' at' * bool(others)} AUC {auc:.2f}, but {lower} gets {means[baseline]:.2f}"
    if any(auc - means[each] < _TIE for each in (*others, baseline)):
        return f"{name} ties for the highest score: AUC {auc:.2f}"
    return f"{name} {'scores highest' if others else 'scores'}: AUC {auc:.2f}"


def support(run: Run) -> str:
    """How sure the headline is, against the next method and against loudness."""
    best, each = best_curve(run), aucs(run)
    rivals = [curve for curve in each if curve[0] not in (best[0], *BASELINES)]
    sentences = []
    if rivals:
        rival = max(rivals, key=lambda curve: each[curve].mean())
        sentences.append(
            f"Against the next method ({curve_title(rival)}) it {_margin(lead(run, best, rival))}."
        )
    sentences.append(
        f"Against loudness alone, which asks the model nothing, it {_margin(lead(run, best, _LOUDNESS))}."
    )
    return " ".join(sentences)


def provenance(run: Run) -> str:
    model = short_name(run.model.source)
    threshold = f", at a threshold of {run.plan.threshold:g}" if run.plan.threshold else ""
    tested = (
        f", {run.accuracy:.1%} accurate on its own {run.accuracy_clips:,} test clips" if run.accuracy else ""
    )
    count = len(run.clips) if len(run.clips) == run.planned else f"{len(run.clips)} of {run.planned}"
    by_paper = f", with {run.plan.queries:,} queries a fill" if run.plan.paper_methods else ""
    worth = f", or {passes:.0f} passes over it" if (passes := auto_passes(run)) else ", in its first release"
    by_auto = f" Auto took {queries:.0f} queries a clip{worth}." if (queries := auto_queries(run)) else ""
    scored = f"Clips scored: {count}{by_paper}.{by_auto}"
    return f"{run.about} Model: {model}{threshold}{tested}. {scored}"


def cost_sentence(cost: BenchmarkCost) -> str:
    clips = count_of(cost.clips, "clip")
    if cost.queries is not None and cost.seconds is not None:
        return f"Up to {clips}: about {cost.queries:,} queries, and {rough_duration(cost.seconds)}."
    masks = f", with {cost.random_masks:,} random masks in all" if cost.random_masks else ""
    training = " A probe may be trained first, which can take an hour or more without a GPU."
    return f"Up to {clips}{masks}.{training * cost.may_train}"


def paper_title(run: Run) -> str:
    """Names the paper's audio where this run's is of another kind."""
    if run.clips[0].parts[0].corpus == SYNTHESIZER:
        return "The paper, on real drums"
    return "The paper, on AudioSet" if TASKS[run.plan.task].stand_in else "The paper"


def order_against_auc(run: Run, measure: str) -> list[str]:
    """For each fill, whether `trimmed` or `faithfulness` ranks the methods as AUC does."""
    name = {"trimmed": f"the first {TRIMS[0]:g} s of each event", "faithfulness": "mean faithfulness"}[
        measure
    ]
    sentences = []
    for fill in run.plan.fills if len(run.plan.paper_methods) > 1 else ():
        orders = method_orders(run, fill)
        if len({round(aucs(run)[method, fill].mean(), 3) for method in run.plan.paper_methods}) == 1:
            sentences.append(f"With {FILLS[fill]}, the methods tie on AUC, so there is no order to compare.")
        elif orders.get(measure) == orders["auc"]:
            sentences.append(
                f"With {FILLS[fill]}, {name} gives the same order as AUC: {_order(orders['auc'])}."
            )
        elif measure in orders:
            sentences.append(
                f"With {FILLS[fill]}, the order differs. By {name}: {_order(orders[measure])}. "
                f"By AUC: {_order(orders['auc'])}."
            )
    return sentences


def events_table(run: Run) -> pd.DataFrame:
    """Each curve's mean figures, the best IoU first. Empty for a run that was stored without them."""
    rows = [
        (curve_title((row["method"], row["fill"])), row["iou"], row["f1"], row["auc"])
        for row in standings(run)
        if row["iou"] is not None
    ]
    table = pd.DataFrame(rows, columns=["Curve", "IoU", "Event F1", "AUC"])
    return table.sort_values("IoU", ascending=False, kind="stable")


def clips_table(run: Run) -> pd.DataFrame:
    """A row for each clip, worst first by its best AUC. The index is the clip's place in the run."""
    described = {
        "Clip": [clip.name for clip in run.clips],
        "Class": [clip.explanations[0].target for clip in run.clips],
    }
    table = pd.DataFrame(described | {curve_title(curve): values for curve, values in aucs(run).items()})
    return table.sort_values(curve_title(best_curve(run)), kind="stable")


def clips_csv(run: Run) -> bytes:
    table = clips_table(run)
    table[["Clip", "Class"]] = table[["Clip", "Class"]].map(for_spreadsheet)
    return table.to_csv(index=False, float_format="%.4f").encode("utf-8-sig")


def _order(methods: Sequence[str]) -> str:
    return ", then ".join(TITLES[method] for method in methods)


def _margin(found: Lead) -> str:
    if abs(found.mean) < _TIE:
        return "ties"
    gap = f"{'leads' if found.mean >= 0 else 'trails'} by {abs(found.mean):.3f}"
    if found.interval is None:
        return f"{gap}, on one clip"
    return gap if found.is_clear else f"{gap}, which could be chance"

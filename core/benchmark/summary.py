"""What a run says: means over its clips, with intervals, and whether the paper's findings hold in it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..explain.settings import Settings
from ..stats import mean_interval
from .result import BASELINES, MASKED_SHARES, TRIMS, Run, query_counts

Curve = tuple[str, str | None]  # method and fill
GRID = list(product(Settings.p, Settings.d))


@dataclass(frozen=True)
class Lead:
    """The mean over clips of one AUC less another, with its 95% interval."""

    mean: float
    interval: tuple[float, float] | None

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and self.interval[0] * self.interval[1] > 0


def scores_table(run: Run) -> pd.DataFrame:
    """A row for each clip, method and fill, with the fields of `Scores`."""
    # Not `vars`, which lacks the fields that a stored run left to their defaults.
    return pd.DataFrame(
        {"clip": clip.name} | {field.name: getattr(each, field.name) for field in fields(each)}
        for clip in run.clips
        for each in clip.scores
    )


def aucs(run: Run) -> dict[Curve, np.ndarray]:
    """Each curve's AUC in each clip. `auto` and the baselines have no fill."""
    return {curve: rows["auc"].to_numpy() for curve, rows in _by_curve(run)}


def standings(run: Run) -> list[dict[str, Any]]:
    """Rows of `method`, `fill`, `auc`, `low`, `high`, `clips`, `iou` and `f1`. One clip gives no interval."""
    rows, ious, f1s = [], event_scores(run, "iou"), event_scores(run, "f1")
    for (method, fill), values in aucs(run).items():
        low, high = np.clip(found, 0, 1).tolist() if (found := mean_interval(values)) else (None, None)
        mean = {"auc": float(values.mean()), "low": low, "high": high, "clips": len(values)}
        of_events = {
            name: float(each[method, fill].mean()) if each else None
            for name, each in (("iou", ious), ("f1", f1s))
        }
        rows.append({"method": method, "fill": fill, **mean, **of_events})
    return rows


def event_scores(run: Run, measure: str) -> dict[Curve, np.ndarray]:
    """Each curve's `iou` or `f1` in each clip. Empty for a run that was stored without them."""
    found = {curve: rows[measure].to_numpy(float, na_value=np.nan) for curve, rows in _by_curve(run)}
    return {} if any(np.isnan(values).any() for values in found.values()) else found


def best_curve(run: Run) -> Curve:
    means = {curve: values.mean() for curve, values in aucs(run).items() if curve[0] not in BASELINES}
    return max(means, key=means.__getitem__)


def lead(run: Run, curve: Curve, other: Curve) -> Lead:
    each = aucs(run)
    return Lead(float((each[curve] - each[other]).mean()), mean_interval(each[curve] - each[other]))


def levels_of(run: Run, measure: str) -> Sequence[Any]:
    return {
        "faithfulness": MASKED_SHARES,
        "trimmed": TRIMS,
        "grid": GRID,
        "by_queries": query_counts(run.plan.queries),
    }[measure]


def means(run: Run, measure: str) -> dict[Curve, np.ndarray]:
    """Each curve's mean at each of `levels_of` the measure. NaN where no clip has a value."""
    tables = (
        (curve, pd.DataFrame(rows[measure].tolist(), dtype=float))
        for curve, rows in _by_curve(run, every_fill=measure == "faithfulness")
    )
    return {curve: table.mean().to_numpy() for curve, table in tables if table.size}


def method_orders(run: Run, fill: str) -> dict[str, list[str]]:
    """The paper's methods, best first: by `auc`, the shortest `trimmed` truth, and mean `faithfulness`."""
    values = {
        "auc": {curve: each.mean() for curve, each in aucs(run).items()},
        "trimmed": {curve: each[0] for curve, each in means(run, "trimmed").items()},
        "faithfulness": {curve: each.mean() for curve, each in means(run, "faithfulness").items()},
    }
    return {
        name: sorted(run.plan.paper_methods, key=lambda method: -by_curve[method, fill])
        for name, by_curve in values.items()
        if not np.isnan(by_curve[run.plan.paper_methods[0], fill])
    }


@lru_cache(maxsize=8)  # a page asks a dozen times
def _by_curve(run: Run, *, every_fill: bool = False) -> list[tuple[Curve, pd.DataFrame]]:
    table = scores_table(run)
    methods, used = table["method"].to_numpy(), table["fill"].to_numpy()

    def rows(method: str, fill: str) -> pd.DataFrame:
        return table[(methods == method) & (used == fill)]

    fills, curves = run.plan.fills, list[tuple[Curve, pd.DataFrame]]()
    for method in (*run.plan.methods, *BASELINES):
        if every_fill or method in run.plan.paper_methods:
            curves += (((method, fill), rows(method, fill)) for fill in fills)
        else:
            curves.append(((method, None), rows(method, fills[0])))
    return curves


def auto_queries(run: Run) -> float | None:
    """The mean number of queries that `auto` made for a clip."""
    counts = [
        each.queries for clip in run.clips for each in clip.explanations if each.settings.explainer.adaptive
    ]
    return float(np.mean(counts)) if counts else None


def auto_passes(run: Run) -> float | None:
    """The mean number of passes that `auto` took for a clip."""
    counts = [each.passes for clip in run.clips for each in clip.explanations if each.passes is not None]
    return float(np.mean(counts)) if counts else None

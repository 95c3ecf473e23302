"""What to explain, and how."""

from typing import Any

import numpy as np
import streamlit as st

from core.explain.settings import (
    AUTO,
    FILLS,
    MAX_QUERIES,
    METHODS,
    MIN_QUERIES,
    MIN_SEGMENT_SECONDS,
    Settings,
)
from core.report.escape import for_markdown
from core.report.wording import percent
from core.storage.files import digest_of

from ..memory import memorize, recall, remembered
from .subject import Prediction

_PAPER = Settings("rf")
_TOP_CLASSES = 4


def target_key(clip_digest: str, model_source: str) -> str:
    return f"explain.target.{digest_of([clip_digest, model_source])}"


def pick_target(prediction: Prediction, clip_digest: str, suggested: str | None = None) -> int:
    """The top classes as buttons, and any other from a list."""
    key = target_key(clip_digest, prediction.model.source)
    chances = prediction.probabilities
    order = np.argsort(-chances, kind="stable").tolist()
    first = prediction.classes.index(suggested) if suggested in prediction.classes else order[0]
    target = recall(key) if recall(key) in order else first
    shown = list(dict.fromkeys([*order[:_TOP_CLASSES], target]))

    def title(index: int) -> str:
        return f"{prediction.classes[index]} · {percent(chances[index])}"

    def choose(widget: str) -> None:
        if st.session_state[widget] is not None:
            memorize(key, st.session_state[widget])

    st.session_state["target-top"], st.session_state["target-other"] = target, None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.pills(
            f"Class to explain ({prediction.model.activation}{', best window' * prediction.is_in_windows})",
            shown,
            format_func=lambda index: for_markdown(title(index)),
            key="target-top",
            on_change=choose,
            args=("target-top",),
        )
        if others := [index for index in order if index not in shown]:
            st.selectbox(
                "Another class",
                others,
                format_func=title,
                key="target-other",
                on_change=choose,
                args=("target-other",),
                placeholder=f"{len(others)} more",
                label_visibility="collapsed",
                width=170,
            )
    return target


def is_auto_picked() -> bool:
    return recall("explain.method", AUTO) == AUTO


def pick_method() -> dict[str, Any]:
    method = remembered(
        st.selectbox,
        "Method",
        key="explain.method",
        default=AUTO,
        options=list(METHODS),
        format_func=METHODS.get,
        width=170,
    )
    if method == AUTO:
        return {"method": method}
    fill = remembered(
        st.selectbox,
        "Mask with",
        key="explain.fill",
        default=_PAPER.fill,
        options=list(FILLS),
        format_func=FILLS.get,
        width=130,
    )
    return {"method": method, "fill": fill}


def expert_choices(settings: Settings) -> dict[str, Any]:
    """What to memorize, for the expert settings to be these."""
    segment = round(1000 * settings.segment_seconds)
    values: dict[str, Any] = {"queries": settings.queries, "segment": segment, "seed": settings.seed}
    values |= {"p": list(settings.p), "d": list(settings.d)}
    return {f"explain.{name}": value for name, value in values.items()}


def pick_expert_settings() -> dict[str, Any]:
    def number(label: str, name: str, default: int, low: int, high: int, step: int) -> int:
        return remembered(
            st.number_input,
            label,
            key=f"explain.{name}",
            default=default,
            min_value=low,
            max_value=high,
            step=step,
        )

    def several(label: str, name: str, options: list[Any]) -> tuple[Any, ...]:
        default = list(getattr(_PAPER, name))
        return tuple(
            sorted(remembered(st.multiselect, label, key=f"explain.{name}", default=default, options=options))
        )

    shortest, usual = round(1000 * MIN_SEGMENT_SECONDS), round(1000 * _PAPER.segment_seconds)
    queries = "Queries, at most" if is_auto_picked() else "Queries"
    common = {
        "queries": number(queries, "queries", _PAPER.queries, MIN_QUERIES, MAX_QUERIES, 500),
        "segment_seconds": number("Segment length (ms)", "segment", usual, shortest, 60_000, 25) / 1000,
        "seed": number("Seed", "seed", _PAPER.seed, 0, 2**31, 1),
    }
    if is_auto_picked():
        return common
    return common | {
        "p": several("Share of segments masked (p)", "p", [0.05, *(tenths / 10 for tenths in range(1, 10))]),
        "d": several("Segments masked in a row (d)", "d", [*range(1, 11), 15, 20]),
    }

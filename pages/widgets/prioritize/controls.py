"""The budget, the method and the studio's settings."""

import math

import streamlit as st

from core.prioritize.cost import Budget, Cost
from core.prioritize.methods import METHODS
from core.prioritize.plan import Choices
from core.text.normalize import DEFAULT_NORMALIZER, NORMALIZERS

from ..memory import memorize, recall, remembered
from .project import Project
from .scoring import Asked

_OVERHEAD_SECONDS = 2.0
# The default, the slider's usual end, and the most that can be typed.
_BUDGETS = {"minutes": (30, 120, 100_000), "sentences": (200, 1000, 1_000_000)}
_EXAMPLE_BUDGETS = {"minutes": (5, 40, 100_000), "sentences": (60, 500, 1_000_000)}


def chosen_normalizer() -> str:
    name = recall("prioritize_normalizer", DEFAULT_NORMALIZER)
    return name if name in NORMALIZERS else DEFAULT_NORMALIZER


def keeps_recorded(project: Project) -> bool:
    return not project.is_example and recall("prioritize_keep_recorded", False)


def controls(project: Project, candidates: int) -> Asked:
    budget = _budget(project, candidates)
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        method = method_picker("Method", "prioritize_method", "auto", list(METHODS))
    # Drawn only when open: a closed popover's widgets miss their remembered values, and come back reset.
    settings = row.popover("Settings", icon=":material/tune:", key="prioritize_settings", on_change="rerun")
    if settings.open:
        with settings:
            _settings(project)
    cost = Cost(recall("prioritize_overhead", _OVERHEAD_SECONDS), recall("prioritize_speakers", 1))
    seed = recall("prioritize_seed", 0)
    varied = remembered(
        st.toggle,
        "Avoid repeats",
        key="prioritize_varied",
        default=False,
        help="Keeps the script from spending many sentences on one hard word, or on near-duplicates.",
    )
    control = recall(f"prioritize_control_{project.name}", 0)
    return Asked(method, varied, Choices(budget, cost, project.pinned, project.excluded, control, seed))


def method_picker(label: str, key: str, default: str, options: list[str]) -> str:
    return remembered(
        st.selectbox,
        label,
        key=key,
        default=default,
        options=options,
        format_func=lambda name: METHODS[name].title,
        help="\n".join(f"- **{method.title}**: {method.summary}" for method in METHODS.values()),
    )


def normalizer_picker() -> None:
    remembered(
        st.selectbox,
        "Normalizer",
        key="prioritize_normalizer",
        default=DEFAULT_NORMALIZER,
        options=list(NORMALIZERS),
        help="Applied before words are compared.\n"
        + "\n".join(f"- **{k}**: {v}" for k, v in NORMALIZERS.items()),
    )


def _budget(project: Project, candidates: int) -> Budget:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    amount_slot = row.container()
    with row:
        unit = remembered(
            st.segmented_control,
            "Budget unit",
            key="prioritize_unit",
            default="minutes",
            options=["minutes", "sentences"],
            required=True,
            label_visibility="collapsed",
        )
    default, usual_end, most = (_EXAMPLE_BUDGETS if project.is_example else _BUDGETS)[unit]
    key = f"prioritize_budget_{project.name}_{unit}"
    with amount_slot:
        amount = remembered(st.number_input, "Budget", key=key, default=default, min_value=1, max_value=most)
    end = min(usual_end, candidates) if unit == "sentences" else usual_end
    st.session_state["prioritize_slider"] = amount
    st.slider(
        f"Budget in {unit}",
        1,
        max(2, end, math.ceil(amount)),
        key="prioritize_slider",
        on_change=lambda: memorize(key, st.session_state["prioritize_slider"]),
        label_visibility="collapsed",
    )
    return Budget(amount, unit)


def _settings(project: Project) -> None:
    remembered(
        st.number_input,
        "Overhead per sentence (seconds)",
        key="prioritize_overhead",
        default=_OVERHEAD_SECONDS,
        min_value=0.0,
        max_value=600.0,
        step=0.5,
        help="Studio time that is not speech: showing the prompt, breathing, retakes.",
    )
    remembered(
        st.number_input,
        "Speakers",
        key="prioritize_speakers",
        default=1,
        min_value=1,
        max_value=1000,
        help="Each reads the whole script, within the one budget.",
    )
    if not project.is_example:
        remembered(
            st.toggle,
            "Rank recorded sentences too",
            key="prioritize_keep_recorded",
            default=False,
            help="For a new speaker or microphone. Otherwise a sentence with a result is left out.",
        )
    normalizer_picker()
    remembered(st.number_input, "Random seed", key="prioritize_seed", default=0, min_value=0)

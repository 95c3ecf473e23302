"""The budget, the method and the studio's settings."""

import streamlit as st

from core.prioritize.methods import METHODS
from core.prioritize.plan import Budget, Choices, Cost
from core.prioritize.project import marked_ids
from core.prioritize.ranking import Candidates, RankRequest, ScoreRequest
from core.text.language_codes import ENGLISH, language_name
from core.text.normalize import DEFAULT_NORMALIZER, NORMALIZERS, normalizer_for

from ..memory import memorize, recall, remembered
from .loading import OpenProject

_OVERHEAD_SECONDS = 2.0
# The default, the slider's usual end, and the most that can be typed.
_BUDGETS = {"minutes": (30, 120, 100_000), "sentences": (200, 1000, 1_000_000)}
_EXAMPLE_BUDGETS = {"minutes": (5, 40, 100_000), "sentences": (60, 500, 1_000_000)}


def chosen_normalizer(opened: OpenProject) -> str:
    name = recall("prioritize_normalizer", DEFAULT_NORMALIZER)
    return normalizer_for(opened.language, name if name in NORMALIZERS else DEFAULT_NORMALIZER)


def keeps_recorded(opened: OpenProject) -> bool:
    return not opened.is_example and recall("prioritize_keep_recorded", False)


def controls(opened: OpenProject, candidates: Candidates) -> RankRequest:
    assert opened.texts
    budget = _budget(opened, len(candidates.texts))
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        method = method_picker("Method", "prioritize_method", "auto", list(METHODS))
    # Drawn only when open: a closed popover's widgets miss their remembered values, and come back reset.
    settings = row.popover("Settings", icon=":material/tune:", key="prioritize_settings", on_change="rerun")
    if settings.open:
        with settings:
            _settings(opened)
    cost = Cost(recall("prioritize_overhead", _OVERHEAD_SECONDS), recall("prioritize_speakers", 1))
    seed = recall("prioritize_seed", 0)
    varied = remembered(
        st.toggle,
        "Avoid repeats",
        key="prioritize_varied",
        default=False,
        help="Keeps the script from spending many sentences on one hard word, or on near-duplicates.",
    )
    control = recall(f"prioritize_control_{opened.file.name}", 0)
    pinned, excluded = (
        tuple(marked_ids(marks, candidates.texts).values())
        for marks in (opened.project.pinned, opened.project.excluded)
    )
    scoring = ScoreRequest(
        opened.texts, opened.sources("results"), method, candidates.normalizer, candidates.keep_recorded, seed
    )
    return RankRequest(scoring, Choices(budget, cost, pinned, excluded, control, seed), varied)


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


def normalizer_picker(key: str, language: str | None) -> str:
    """Draw the normalizer picker, and return the name of the chosen normalizer for that language."""
    titles, about = {name: name for name in NORMALIZERS}, dict(NORMALIZERS)
    if language and language != ENGLISH:
        titles[DEFAULT_NORMALIZER] = language_name(language)
        about[DEFAULT_NORMALIZER] = "lower case without punctuation or [tags]. Accents count"
    chosen = remembered(
        st.selectbox,
        "Normalizer",
        key=key,
        default=DEFAULT_NORMALIZER,
        options=list(NORMALIZERS),
        format_func=titles.get,
        help="Applied before words are compared.\n"
        + "\n".join(f"- **{titles[name]}**: {text}" for name, text in about.items()),
    )
    return normalizer_for(language, chosen)


def _budget(opened: OpenProject, candidates: int) -> Budget:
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
    default, usual_end, most = (_EXAMPLE_BUDGETS if opened.is_example else _BUDGETS)[unit]
    key = f"prioritize_budget_{opened.file.name}_{unit}"
    with amount_slot:
        amount = remembered(st.number_input, "Budget", key=key, default=default, min_value=1, max_value=most)
    end = min(usual_end, candidates) if unit == "sentences" else usual_end
    memorize("prioritize_slider", amount)
    remembered(
        st.slider,
        f"Budget in {unit}",
        key="prioritize_slider",
        default=amount,
        min_value=1,
        max_value=max(2, end, amount),
        after_change=lambda: memorize(key, recall("prioritize_slider")),
        label_visibility="collapsed",
    )
    return Budget(recall("prioritize_slider"), unit)


def _settings(opened: OpenProject) -> None:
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
    if not opened.is_example:
        remembered(
            st.toggle,
            "Rank recorded sentences too",
            key="prioritize_keep_recorded",
            default=False,
            help="For a new speaker or microphone. Otherwise a sentence with a result is left out.",
        )
    normalizer_picker("prioritize_normalizer", opened.language)
    remembered(st.number_input, "Random seed", key="prioritize_seed", default=0, min_value=0)

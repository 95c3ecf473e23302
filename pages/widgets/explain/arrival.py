"""Opening the Explain page from another page, with its choices already made."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from core.audio.clip import Clip
from core.audio.codec import encode_audio
from core.audio.regions import Region
from core.explain.demos import Demo
from core.explain.explanation import Explanation
from core.explain.library import explanation_name, explanations_folder, keep, recorded_copies_folder
from core.explain.settings import AUTO, FILLS
from core.models.spec import ModelSpec
from core.storage.uploads import store_upload

from ..clip_picker import choose_clip
from ..memory import memorize
from ..model_picker import bring_model, model_key
from ..owner import current_owner
from .choices import expert_choices, target_key
from .running import START_AT_ONCE

PAGE, _SCRIPT = "explain", "pages/explain.py"


def open_results(
    clip: Clip,
    results: Sequence[Explanation],
    truth: Sequence[Region] = (),
    *,
    recorded: bool | None = None,
    path: Path | None = None,
) -> None:
    """The first of `results` is put on show, and the others over it.

    They are kept as the owner's or as `recorded` ones. None reopens a kept one, with its settings.
    `path` is the clip's, if the page offers it.
    """
    owner, (first, *others) = current_owner(), results
    choose_clip(PAGE, path) if path else _choose(clip)
    for result in [] if recorded is None else reversed(results):
        keep(result, recorded_copies_folder(owner) if recorded else explanations_folder(owner))
    bring_model(PAGE, first.model)
    if truth:
        spans = (f"{_plain(region.start)}-{_plain(region.end)}" for region in truth)
        memorize(f"explain.truth.{clip.digest}.typed", ", ".join(spans))
    choices = {
        target_key(clip.digest, first.model.source): first.target_index,
        f"explain.overlays.{clip.digest}": list(map(explanation_name, others)),
        **(expert_choices(first.settings) if recorded is None else {}),
        "explain.method": first.settings.method,
        "explain.fill": first.settings.fill if first.settings.fill in FILLS else "zeros",
    }
    for key, value in choices.items():
        memorize(key, value)
    st.switch_page(_SCRIPT)


def explain_now(clip: Clip, model: ModelSpec, target: str) -> None:
    """The page starts explaining as soon as the model has answered."""
    _choose(clip)
    bring_model(PAGE, model)
    memorize(target_key(clip.digest, model.source), (model.labels or ()).index(target))
    memorize("explain.method", AUTO)
    st.session_state[START_AT_ONCE] = clip.digest
    st.switch_page(_SCRIPT)


def open_demo(demo: Demo) -> None:
    choose_clip(PAGE, demo.audio)
    memorize(model_key(PAGE), demo.model)
    st.switch_page(_SCRIPT)


def _choose(clip: Clip) -> None:
    sound = encode_audio(clip.samples, clip.rate, subtype="FLOAT")  # anything less would change its digest
    choose_clip(PAGE, store_upload(current_owner(), "clips", f"{Path(clip.name).stem}.wav", sound))


def _plain(seconds: float) -> str:
    return f"{seconds:.7f}".rstrip("0").rstrip(".")

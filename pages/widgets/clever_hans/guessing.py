"""Step 2: guess which moment matters, then see both models' curves."""

from dataclasses import asdict, replace

import streamlit as st

from core.audio.codec import load_audio
from core.audio.regions import Region
from core.explain.settings import Settings
from core.explain.versions import important_versions, original, without_spans
from core.report.explanation.view import View
from core.report.explanation.words import peak_regions
from core.report.shortcuts.story_text import MODELS
from core.report.wording import percent
from core.shortcuts.demo.story import CLEAN, PLANTED, Example, Story

from ..jobs import answer
from ..player import player


def guess_and_reveal(story: Story, key: str) -> None:
    number = st.session_state.get(f"{key}_clip", 0) % len(story.examples)
    example, path, state = story.examples[number], story.sound(f"example-{number}"), f"{key}_{number}"
    result, guess = example.explanations[PLANTED], st.session_state.get(f"{state}_guess", [])
    is_revealed = st.session_state.get(f"{state}_revealed", False)
    st.subheader(
        f"Clever Hans gives “{result.target}” {percent(result.probability)}. Which moment decides it?",
        anchor=False,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        ask = "Listen, and drag over your guess to hear the clip without it. Then reveal."
        st.markdown(_verdict(story, example, guess) if is_revealed else ask, width="stretch")
        st.button(
            "Reveal",
            type="primary",
            disabled=is_revealed,
            on_click=st.session_state.update,
            args=({f"{state}_revealed": True},),
        )
        st.button("Another clip", on_click=st.session_state.update, args=({f"{key}_clip": number + 1},))
    masked = (
        [replace(without_spans(guess, result.segments, Settings("rf")), title="Without your guess")]
        if guess
        else []
    )
    view = View(load_audio(path), [original(result.segments), *masked], target=result.target)
    if is_revealed:
        view = replace(
            view,
            versions=[*view.versions, *(important_versions(result, 0.3) if result.importance.any() else [])],
            result=result,
            overlays=[example.explanations[CLEAN]],
            names=[MODELS[PLANTED], MODELS[CLEAN]],
            truth=[example.cue],
            truth_name=f"The {story.design.cue_title}",
        )
    scores, request = (
        {"original": result.probability},
        {"clip": str(path), "model": asdict(story.models[PLANTED])},
    )
    for version in view.versions[1:]:
        if said := answer("score", request | {"version": version.to_dict()}):
            scores[version.key] = result.model.probability(said["logits"], result.target_index)
    player(
        replace(view, scores=scores),
        key=f"{key}_player",
        on_mask=lambda spans: st.session_state.update({f"{state}_guess": spans}),
    )


def _verdict(story: Story, example: Example, guess: list[Region]) -> str:
    cue = story.design.cue_title
    if story.design.lasts:
        return (
            f"The {cue} lasts the whole clip, so no moment can give it away. The audit looks for such cues."
        )

    def where(model: str) -> str:
        result = example.explanations[model]
        peak = (result.importance.argmax() + 0.5) * result.segment_seconds
        if not peak_regions(result):
            return "has no peak"
        return f"peaks on the {cue}" if example.cue.start <= peak <= example.cue.end else "peaks elsewhere"

    is_on_cue = any(each.start < example.cue.end and each.end > example.cue.start for each in guess)
    guessed = f" Your guess {'touched' if is_on_cue else 'missed'} the {cue}." if guess else ""
    return f"**Clever Hans's curve {where(PLANTED)}.** The clean model's {where(CLEAN)}.{guessed}"

"""A story in four steps. What a visitor does in it lasts for their session, and one button resets it."""

from pathlib import Path

import streamlit as st

from core.audio.codec import load_audio
from core.report.escape import for_markdown
from core.report.shortcuts import figures
from core.report.shortcuts import story_text as text
from core.report.tiles import Said, Tile
from core.shortcuts.demo.story import CLEAN, PLANTED, RECORDED, Story, load_story, story_file

from ..tiles import QUIET, show_tiles
from .auditing import audit_story
from .guessing import guess_and_reveal
from .pasting import take_out_and_paste

_ROUND = "hans_round"


def recorded_story() -> Story:
    return read_story(RECORDED)


def read_story(folder: Path) -> Story:
    return _load(folder, story_file(folder).stat().st_mtime_ns)


def show_story(story: Story) -> None:
    # Starting over changes every key, which gives each widget its default.
    key = f"hans_{story.folder.name}_{st.session_state.get(_ROUND, 0)}"
    titles = list(_STEPS)
    with st.container(horizontal=True, vertical_alignment="center"):
        step = st.pills(
            "Step",
            titles,
            default=titles[0],
            key=key,
            required=True,
            label_visibility="collapsed",
            width="stretch",
        )
        st.button("Start over", icon=":material/restart_alt:", type="tertiary", on_click=_start_over)
    _STEPS[step](story, key)
    with st.container(horizontal=True, vertical_alignment="center"):
        if later := titles[titles.index(step) + 1 :]:
            st.button("Next", type="primary", on_click=st.session_state.update, args=({key: later[0]},))
        else:
            st.button(
                "Could you find it without being told?", type="primary", on_click=audit_story, args=(story,)
            )
        badges = ":blue-badge[Recorded earlier] " * (story.folder == RECORDED)
        st.caption(
            badges + for_markdown(f"{story.about}. Scores are on {story.test_clips:,} test clips."),
            width="stretch",
        )


def _two_models(story: Story, key: str) -> None:
    st.subheader(text.scores_headline(story), anchor=False)
    st.markdown(f"{text.setup(story)} Each is tested on new clips like those that it learned from.")
    label, tiles = story.design.label, []
    for model, sound in {CLEAN: "example-0-without", PLANTED: "example-0"}.items():
        score, colour = story.scores[model][model], text.COLOURS[model]
        answers = [
            Said("Clips that it gets right", f"{score.accuracy:.0%}", score.accuracy, colour),
            Said(f"AUC for “{label}”", f"{score.auc:.3f}", score.auc, colour),
        ]
        tiles.append(
            Tile(
                f"{text.MODELS[model]}: “{label}” sounds like this",
                load_audio(story.sound(sound)),
                None,
                answers,
            )
        )
    show_tiles(tiles, columns=2)


def _numbers(story: Story, key: str) -> None:
    st.subheader(text.numbers_headline(story), anchor=False)
    st.markdown(text.numbers_support(story))
    left, right = st.columns(2, gap="large")
    left.markdown(f"**Does each model tell “{story.design.label}” from the rest?**")
    left.plotly_chart(figures.class_auc_figure(story), config=QUIET)
    right.markdown(f"**Do Clever Hans's explanations mark the {story.design.cue_title}?**")
    if story.located:
        right.plotly_chart(figures.localization_figure(story), config=QUIET)
    else:
        right.info(
            "A curve over time cannot be scored on a cue that is everywhere, "
            "or shorter than a segment. The audit can find it."
        )
    st.caption(text.PAPER)


def _start_over() -> None:
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1


@st.cache_resource(max_entries=16, show_spinner=False)
def _load(folder: Path, changed_at: int) -> Story:
    return load_story(folder)


_STEPS = {
    "1 · Two models": _two_models,
    "2 · Which moment matters?": guess_and_reveal,
    "3 · Take it out, paste it in": take_out_and_paste,
    "4 · The numbers": _numbers,
}

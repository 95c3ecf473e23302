"""The Explain page for a speech recognizer: its transcript, and why it wrote the word that is clicked."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import streamlit as st

from core.ask.transcript import Transcript
from core.audio.clip import Clip
from core.audio.codec import load_audio
from core.audio.recent import recent_clip
from core.audio.regions import Region, parse_spans
from core.edits.masks import Masked
from core.errors import EarmarkError
from core.explain.request import excerpt
from core.explain.spoken.request import Heard, Listen, Try, WordRequest
from core.explain.spoken.result import LONGEST_SECONDS, WORD_EXPLANATIONS, WordExplanation, stored_word
from core.explain.versions import Version
from core.jobs.job import jobs_of
from core.jobs.workers import workers
from core.models.identity import fingerprint
from core.models.recognizer import SUGGESTED_RECOGNIZERS
from core.report.escape import for_markdown
from core.report.explanation import spoken
from core.report.explanation.view import View
from core.report.wording import rough_duration
from core.storage.files import digest_of
from core.text.normalize import DEFAULT_NORMALIZER, NORMALIZERS, named_language, normalizer_for, tokenize

from ..clip_picker import choose_clip, is_offered
from ..jobs import ask, forget_answers, job_progress, show_ending
from ..memory import memorize, recall, remembered
from ..messages import show_error, show_warnings, showing_errors
from ..owner import current_owner
from ..player import player, switch_to
from ..recognizer_picker import (
    check_recognizer,
    choose_kind,
    choose_recognizer,
    pick_language,
    pick_recognizer,
    recognizer_now,
)
from .listening import downloads, keep_spans
from .opening import upload_of

_PLAYER, _LANGUAGE = "word-player", "explain.language"
_ARRIVAL, _CLICKED = "word_arrival", "word_clicked"
_JOBS_WATCHED, _OWN_PASSES = 12, 7


@dataclass(frozen=True)
class _Arrival:
    """An error that another page sent here: its `tokens` of the reference, in a table that has `heard`."""

    digest: str
    tokens: tuple[int, int]
    heard: str
    names_recognizer: bool


def open_error(
    clip: Clip, said: str, heard: str, tokens: tuple[int, int], normalizer: str, recognizer: str | None
) -> None:
    """Open the Explain page on an error, which it explains as soon as the recognizer has loaded."""
    _choose(clip, upload_of(clip), said, normalizer, recognizer)
    st.session_state[_ARRIVAL] = _Arrival(clip.digest, tokens, heard, bool(recognizer))
    st.switch_page("pages/explain.py")


def open_words(clip: Clip, said: str, normalizer: str, recognizer: str | None, made_from: Path) -> None:
    """Open the Explain page on a clip's transcript, with its errors marked."""
    _choose(clip, upload_of(clip), said, normalizer, recognizer, made_from=made_from)
    st.switch_page("pages/explain.py")


def open_word(path: Path) -> None:
    """Open a stored word explanation on the Explain page.

    It holds no audio, so its recording must still exist.
    """
    result = WORD_EXPLANATIONS.load(path)
    source, transcript = Path(result.clip_path or ""), result.transcript
    if (
        not source.is_file()
        or excerpt(clip := load_audio(source), result.stretch).digest != result.clip_digest
    ):
        raise EarmarkError(f"{result.clip_name} has been moved or changed. Upload it on the Explain page.")
    check_recognizer(recognizer := recognizer_now(result.model.source))
    place = source if is_offered(source) else upload_of(clip)
    _choose(clip, place, transcript.reference or "", transcript.normalizer, recognizer, result.stretch)
    memorize(_word_key(result.clip_digest, transcript), result.position)
    st.switch_page("pages/explain.py")


def _choose(
    clip: Clip,
    path: Path,
    said: str,
    normalizer: str,
    recognizer: str | None,
    stretch: Region | None = None,
    made_from: Path | None = None,
) -> None:
    choose_clip(path, made_from)
    choose_kind(is_recognizer=True)
    memorize(f"explain.said.{clip.digest}", said)
    memorize(f"explain.part.{clip.digest}", f"{stretch.start}-{stretch.end}" if stretch else None)
    rules = normalizer.partition(":")[0]
    memorize(
        f"explain.rules.{clip.digest}", rules if rules in NORMALIZERS.keys() - {DEFAULT_NORMALIZER} else None
    )
    memorize(_LANGUAGE, named_language(normalizer))
    if recognizer:
        choose_recognizer(recognizer)


def show_words(path: Path) -> None:
    # Every part has a fixed place: the player would stop if an element appeared above it.
    picker, verdict, stage, messages, footer = (st.container() for _ in range(5))
    with st.sidebar.container():
        request = _pick_request(path)
    check_recognizer(request.model)  # type: ignore[arg-type]
    clip = request.clip()
    state = (clip.digest, fingerprint(str(request.model)))
    try:
        heard = ask(Listen(request), *state)
    except EarmarkError as error:
        show_error(error)
        st.button("Try the recognizer again", on_click=forget_answers)
        return
    if heard is None:
        verdict.markdown(
            "Transcribing. If the recognizer has to be downloaded, this takes a while the first time."
        )
        return
    transcript = heard.transcript
    with picker:
        position = _pick_word(clip, transcript)
    request = replace(request, word=position or 0)
    about = (current_owner(), clip.digest, heard.fingerprint, transcript)
    result = None if position is None else stored_word(*about, position)
    with verdict:
        _show_verdict(request, heard, position, result)
    view = spoken.word_view(clip, result) if result else _plain_view(clip, heard, position)
    with footer:
        if result:
            found = spoken.findings(result).items()
            st.markdown("\n".join(f"- *{question}* {for_markdown(text)}" for question, text in found))
            view = replace(view, versions=[*view.versions, *_pick_trial(result)])
    with showing_errors(messages):
        view = replace(view, versions=[*view.versions, *_own_mask(request, heard, position, state)])
    with stage:
        on_word = partial(_click, _word_key(clip.digest, transcript))
        player(view, key=_PLAYER, on_mask=partial(keep_spans, clip.digest), on_word=on_word)
    with messages:
        note = st.session_state.get(f"{_ARRIVAL}.{_word_key(clip.digest, transcript)}")
        show_warnings([*(result.warnings if result else clip.notes), *filter(None, [note])])
    with footer:
        if result:
            downloads(view)
            st.caption(for_markdown(spoken.method_note(result)))


def _pick_request(path: Path) -> WordRequest:
    recording, stretch = recent_clip(path), None
    model = pick_recognizer()
    st.caption(SUGGESTED_RECOGNIZERS.get(model, ""))
    said = remembered(
        st.text_area,
        "What was said",
        key=f"explain.said.{recording.digest}",
        default="",
        max_chars=2000,
        height=80,
        placeholder="Optional. With it, errors are marked and explained.",
    )
    language = pick_language(_LANGUAGE)
    if recording.seconds > LONGEST_SECONDS or recall(f"explain.part.{recording.digest}"):
        key, usual = f"explain.part.{recording.digest}", f"0-{LONGEST_SECONDS}"
        spans = parse_spans(remembered(st.text_input, "Part of the recording (s)", key=key, default=usual))
        if len(spans) > 1:
            raise EarmarkError("Give one part of the recording, as in 12-20.")
        stretch = next(iter(spans), None)
    normalizer = normalizer_for(language, recall(f"explain.rules.{recording.digest}", DEFAULT_NORMALIZER))
    return WordRequest(path, model, 0, said.strip() or None, normalizer, stretch)


def _word_key(clip_digest: str, transcript: Transcript) -> str:
    """The key under which the chosen word is remembered.

    Each transcript has its own, since positions differ.
    """
    words = [transcript.text, transcript.reference, transcript.normalizer]
    return f"explain.word.{digest_of([clip_digest, words])}"


def _click(key: str, position: int | None = None) -> None:
    if position is not None:
        memorize(key, position)
    st.session_state[_CLICKED] = True


def _pick_word(clip: Clip, transcript: Transcript) -> int | None:
    key, words = _word_key(clip.digest, transcript), transcript.words
    if not words:
        return None
    if (arrival := st.session_state.pop(_ARRIVAL, None)) and arrival.digest == clip.digest:
        _click(key, transcript.position_of(arrival.tokens))
        if tokenize(arrival.heard, transcript.normalizer) != tokenize(transcript.text, transcript.normalizer):
            why = (
                "A doubtful word can change with the processor, or with how the audio was saved."
                if arrival.names_recognizer
                else "If another recognizer made them, choose it in the sidebar."
            )
            st.session_state[f"{_ARRIVAL}.{key}"] = (
                f"The results have “{arrival.heard}”, which is not what this recognizer writes here. {why}"
            )
    # Pills are told apart by their labels, so each repeat of a word gets one more invisible mark.
    titles = [for_markdown(spoken.word_title(word)) for word in words]
    labels = [
        (f":orange[**{title}**]" if word.is_error else title) + "\u2060" * titles[:at].count(title)
        for at, (word, title) in enumerate(zip(words, titles, strict=True))
    ]
    return remembered(
        st.pills,
        "The transcript",
        key=key,
        default=None,
        options=list(range(len(words))),
        format_func=labels.__getitem__,
        after_change=partial(_click, key),
        label_visibility="collapsed",
        wrap=True,
    )


def _show_verdict(
    request: WordRequest, heard: Heard, position: int | None, result: WordExplanation | None
) -> None:
    is_clicked, owner = st.session_state.pop(_CLICKED, False), current_owner()
    if result:
        st.markdown(f"**{for_markdown(spoken.headline(result))}** {for_markdown(spoken.gist(result))}")
        return
    if not heard.transcript.words:
        st.markdown("**The recognizer writes no word for this clip.** Choose speech, or type what was said.")
        return
    jobs = jobs_of(owner, WordRequest, _JOBS_WATCHED)
    cost = f"A word takes about {rough_duration(_OWN_PASSES * heard.pass_seconds)}."
    if heard.passes and not any(replace(asked, word=request.word) == request for _, asked in jobs):
        first = rough_duration((heard.passes + _OWN_PASSES) * heard.pass_seconds)
        cost = f"The first takes about {first}, and the others reuse most of that work."
    if position is None:
        st.markdown(f"**Click a word** to see why the recognizer wrote it. {cost}")
        return
    job = next((job for job, asked in jobs if asked == request), None)
    if is_clicked and not (job and workers().status(job).active):
        job = workers().start(owner, request)
    if job and job_progress(job, heard.transcript.target(position).quoted).active:
        return
    if job:
        show_ending(job, "The answers so far are saved, and the next run goes on from them.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Explain this word", type="primary", on_click=_click, args=("",))
        st.caption(cost)


def _plain_view(clip: Clip, heard: Heard, position: int | None) -> View:
    transcript = heard.transcript
    original = Version("original", "Original", Masked(heard.segments), transcript=transcript.text)
    target = None if position is None else transcript.target(position)
    return View(clip, [original], target=target, words=spoken.timed_words(transcript, position))


def _pick_trial(result: WordExplanation) -> list[Version]:
    trials = result.trials

    def title(at: int) -> str:
        trial = trials[at]
        outcome = "put right" if trial.is_restored else "the same" if trial.is_written else "changed"
        return f"{spoken.trial_title(trial)} · {outcome}"

    at = st.selectbox(
        "Hear another version that was tried",
        range(len(trials)),
        index=None,
        format_func=title,
        key=f"word-trial-{result.key}",
        on_change=partial(switch_to, _PLAYER, "trial"),
        width=420,
    )
    return [] if at is None else [spoken.card("trial", trials[at], result.segments, result.word)]


def _own_mask(
    request: WordRequest, heard: Heard, position: int | None, state: tuple[str, str]
) -> list[Version]:
    dragged = heard.segments.covered_by(Region(*span) for span in recall(f"explain.spans.{state[0]}", []))
    if not dragged.any():
        return []
    sound = Masked.keeping(~dragged, heard.segments)
    if (trial := ask(Try(request, sound, position), *state)) is None:
        return [Version("spans", "Your mask", sound, transcript="…")]
    word = None if position is None else heard.transcript.words[position]
    return [spoken.card("spans", trial, heard.segments, word, "Your mask")]

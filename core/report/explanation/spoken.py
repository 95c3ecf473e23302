"""A word's explanation as sentences and as the player's cards. It is plain text: whoever shows it escapes it.

Every claim here is a transcript that the recognizer really wrote, and that a card can play.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...ask.transcript import Transcript, Word
from ...audio.clip import Clip
from ...audio.regions import Region
from ...edits.effects import Effect
from ...edits.masks import Masked
from ...edits.segments import Segments, Span
from ...explain.events import NOTABLE_PROBABILITY
from ...explain.spoken.result import Trial, WordExplanation, hidden_by
from ...explain.versions import Version
from ...models.sources import short_name
from .view import Account, TimedWord, View

_LISTED_SPANS = 3
_ORIGINS = {
    "heard": "Heard.",
    "guessed": "It can be guessed from the rest.",
    "invented": "It looks invented.",
    None: "It may be guessed: no mask removed it and left the words beside it.",
}


def headline(result: WordExplanation) -> str:
    return f"{result.explained.statement(result.logits)}."


def gist(result: WordExplanation) -> str:
    """The one finding that goes with the headline."""
    return _moments(result)[0]


def findings(result: WordExplanation) -> dict[str, str]:
    """Each question that has an answer for this word, with that answer."""
    is_error = result.word.is_error
    bands = [f"{trial_title(each)}, {_outcome(result, each)}." for each in _notable_bands(result)]
    answers = {
        "Heard or guessed?": _origin(result),
        "What tipped it?" if is_error else "What does it rest on?": " ".join([*_moments(result), *bands]),
        "What fixes it?" if is_error else "Does a small change alter it?": (
            _fixes(result) if is_error else _fragility(result)
        ),
    }
    return {question: answer for question, answer in answers.items() if answer}


def account(result: WordExplanation) -> Account:
    model, transcript = result.model, result.transcript
    facts = {
        "Clip": result.clip_name,
        "Recognizer": short_name(model.source) + f", version {model.fingerprint}" * bool(model.fingerprint),
        "How it is read": reading(result) + " It computes in 16 bits." * result.half_precision,
        "What was said": transcript.reference or "not given",
        "Settings": f"normalizer {transcript.normalizer}, seed {result.seed}",
    }
    evidence = [f"{question} {answer}" for question, answer in findings(result).items()]
    return Account(headline(result), evidence, method_note(result), facts)


def method_note(result: WordExplanation) -> str:
    basis = "The recognizer gives only text, so the curve shows where masking changes the word."
    if result.transcript.has_odds:
        basis = "The percentages are the recognizer's probability for the word."
        if result.word.is_error:
            basis = "The percentages weigh what it wrote against what was said, and leave other words out."
    stretch = f" Times count from {result.stretch.start:.2f} s into the recording." if result.stretch else ""
    return f"The recognizer heard {result.queries:,} versions of the clip. {basis}{stretch}"


def reading(result: WordExplanation) -> str:
    gives = "with its probabilities" if result.transcript.has_odds else "that gives only text"
    return f"A speech recognizer at {result.segments.rate / 1000:g} kHz, {gives}."


def word_title(word: Word) -> str:
    """How the word is named in a list of the transcript's words."""
    if not word.is_error:
        return word.heard
    return f"{word.heard} (said: {word.said or 'nothing'})" if word.heard else f"(dropped: {word.said})"


def trial_title(trial: Trial[Masked | Effect]) -> str:
    action = _action(trial.sound)
    return action[:1].upper() + action[1:]


def timed_words(transcript: Transcript, chosen: int | None) -> list[TimedWord]:
    """The words for the timeline. Each is widened towards the next, so that a short word's letters fit."""
    timed = [(at, word, word.time) for at, word in enumerate(transcript.words) if word.time]
    starts = np.maximum.accumulate([time.start for *_, time in timed]).tolist()
    return [
        TimedWord(
            at,
            start,
            min(later, time.end + 0.3),
            word.heard or "∅",
            word_title(word) * word.is_error,
            at == chosen,
        )
        for (at, word, time), start, later in zip(timed, starts, [*starts[1:], np.inf], strict=False)
    ]


def card(
    key: str, trial: Trial[Masked | Effect], segments: Segments, word: Word | None, title: str = ""
) -> Version:
    """A version's card. An error's odds are left off where neither it nor its correction is written."""
    is_neither = word and word.is_error and not (trial.is_written or trial.is_restored)
    mask, effect = (trial.sound, None) if isinstance(trial.sound, Masked) else (Masked(segments), trial.sound)
    return Version(
        key, title or trial_title(trial), mask, None if is_neither else trial.value, trial.text, effect
    )


def word_view(clip: Clip, result: WordExplanation, *, truth: Sequence[Region] = ()) -> View:
    """The original, the best fix, and the versions that the findings rest on."""
    transcript, segments, word = result.transcript, result.segments, result.word
    cards = [Version("original", "Original", Masked(segments), result.probability, transcript.text)]
    cards += [card("fix", fix, segments, word, f"Fixed: {_action(fix.sound)}") for fix in result.fixes[:1]]
    shown = {
        "removed": result.trial_without(*result.supporting),
        "restored": _smallest_that_restores(result),
        "silenced": result.place and result.trial_without(result.place),
        "band": next(iter(_notable_bands(result)), None),
    }
    for key, trial in shown.items():
        if trial and (key == "removed" or all(trial.sound != each.masked for each in cards)):
            cards.append(card(key, trial, segments, word))
    view = View(clip, cards, result, truth=truth, target=result.explained, signed=word.is_error)
    return replace(view, words=timed_words(transcript, result.position), account=account(result))


def _origin(result: WordExplanation) -> str:
    if not result.word.heard:
        return ""
    blank = result.trial_without(Region(0, result.segments.edges[-1]))
    if result.origin is None and result.is_over_background:
        return (
            "Unclear. Nothing there is louder than the background, so the word is either buried in noise or "
            "made from it. Give what was said to find out."
        )
    sentences = [_ORIGINS[result.origin]]
    if result.origin and result.place and (silenced := result.trial_without(result.place)):
        still = "still" if silenced.is_written else "no longer"
        sentences.append(f"With {_spans([result.place])} silenced, it is {still} written.")
    if result.origin == "invented" and result.is_over_background:
        sentences.append("Nothing there is louder than the background.")
    if result.origin != "heard" and blank and blank.is_written:
        sentences.append("The recognizer writes it for a silent clip too.")
    return " ".join(sentences)


def _moments(result: WordExplanation) -> list[str]:
    silenced = (result.trial_without(each) for each in result.events)
    trials = [each for each in silenced if each and _is_news(result, each)]
    if smallest := _smallest_that_restores(result):
        trials = [smallest, *(each for each in trials if not each.is_restored)]
    sentences = [f"Without {_spans(each.sound.spans)}, {_outcome(result, each)}." for each in trials]
    return sentences or ["No moment stands out."]


def _smallest_that_restores(result: WordExplanation) -> Trial[Masked] | None:
    """The smallest mask that restores a word, unless it hides most of the clip and so points to no moment."""
    shares = {each: (~each.sound.kept).mean() for each in result.masks_tried}
    restoring = [each for each, share in shares.items() if each.is_restored and share <= 0.5]
    return min(restoring, key=shares.__getitem__, default=None)


def _is_news(result: WordExplanation, trial: Trial[Masked]) -> bool:
    """Whether a version is worth a sentence.

    It is not if the word stays with the same probability on show. Nor is it if an error goes and nothing
    better comes, since that says only where the word lies.
    """
    if trial.is_written:
        shown = result.explained.format
        return trial.value is not None and shown(trial.value) != shown(result.probability)
    return trial.is_restored or not result.word.is_error


def _notable_bands(result: WordExplanation) -> list[Trial[Masked]]:
    return [
        each
        for each in result.bands_tried
        if _is_news(result, each)
        and (not each.is_written or result.probability - (each.value or 0) > NOTABLE_PROBABILITY)
    ]


def _outcome(result: WordExplanation, trial: Trial[Masked]) -> str:
    word, target = result.word, result.explained
    if trial.is_restored:
        return f"“{word.said}” is written" if word.said else "the extra word goes"
    if not trial.is_written:
        return f"“{word.heard}” is no longer written"
    stays = f"“{word.heard}” stays" if word.heard else "it is still dropped"
    assert trial.value is not None
    return f"{stays}, {'up' if trial.value > result.probability else 'down'} to {target.format(trial.value)}"


def _fixes(result: WordExplanation) -> str:
    word, fixes = result.word, result.fixes
    if fixes:
        outcome = f"“{word.said}” is written" if word.said else f"“{word.heard}” goes"
        ways = "; ".join(_action(each.sound) for each in fixes)
        versions = f"{len(fixes)} versions" if fixes[1:] else "one version"
        return f"{outcome}, with fewer errors in all, in {versions}: {ways}."
    masks = len(result.masks_tried) + len(result.bands_tried)
    tried = f"None of {len(result.changes_tried)} small changes and {masks} masks puts it right"
    is_traded = any(each.is_restored for each in result.trials)
    return f"{tried}{' without causing as many other errors' * is_traded}."


def _fragility(result: WordExplanation) -> str:
    changes = result.changes_tried
    if lost := [each.sound.wording for each in changes if not each.is_written]:
        return f"It is lost under {len(lost)} of {len(changes)}: {'; '.join(lost)}."
    return f"No. It survives all {len(changes)} changes of gain, noise, speed, pitch and padding."


def _action(sound: Masked | Effect) -> str:
    """What was done to the clip, as a phrase."""
    if isinstance(sound, Effect):
        return sound.wording
    if (boxes := hidden_by(sound)) and (band := boxes[0].band):
        return f"without {band[0] / 1000:g}–{band[1] / 1000:g} kHz in {_spans(boxes)}"
    hidden = ~sound.kept
    if hidden.all():
        return "silence only"
    if hidden.mean() > 0.5 and hidden[0] | hidden[-1]:
        return f"only {_spans(sound.segments.regions(~hidden))}"
    return f"without {_spans(sound.spans)}"


def _spans(spans: Sequence[Span]) -> str:
    def worded(span: Span) -> str:
        digits = 1 if span.end - span.start > 0.099 else 2  # a clip's last segment can be shorter
        return f"{span.start:.{digits}f}–{span.end:.{digits}f} s"

    listed = " and ".join(map(worded, spans[:_LISTED_SPANS]))
    return listed + " and more" * (len(spans) > _LISTED_SPANS)

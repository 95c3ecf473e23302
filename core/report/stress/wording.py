"""A stress test in sentences, and its failures as sounds to play."""

from ...audio.clip import Clip
from ...models.target import percent
from ...stress.options import StressPlan
from ...stress.result import PLAYED_SECONDS, Outcome, Share, Stress, Tried, is_wrong
from ...stress.smallest import Flip, Flips
from ...tables.sheet import count_of, first_few
from ..tiles import Said, Tile
from ..wording import rough_duration
from .tables import broken_count, broken_in, speaker_rows, word_rows, worst_of_each_edit

_FEW_CLIPS, _FEW_RECORDINGS, _WORDS_PRINTED = 30, 20, 8


def verdict(stress: Stress) -> tuple[str, str]:
    """A headline without its full stop, and the sentences that support it."""
    headline, *rest = {"class": _of_flips, "number": _of_number, "words": _of_words}[stress.kind](stress)
    if stress.kind != "words" and (lost := [e.condition.about for e in stress.outcomes if e.value is None]):
        rest.append(f"The model gave no answer at all under {first_few(lost)}.")
    return headline, " ".join(rest)


def _of_flips(stress: Stress) -> list[str]:
    worst, count = stress.outcomes[0], len(stress.clips)
    flipped = worst.flipped
    if not flipped.count:
        clips = "the clip" if count == 1 else f"any of the {count:,} clips"
        said = [f"No change that was tried flips the answer for {clips}"]
    else:
        clips = "The clip" if count == 1 else f"{flipped.count:,} of {count_of(flipped.clips, 'clip')}"
        said = [f"{clips} {'flips' if flipped.count == 1 else 'flip'}: {worst.condition.about}"]
        shares = {name: each.flipped for name, each in stress.by_class(worst.column).items()}
        name, share = max(shares.items(), key=lambda pair: pair[1].interval[0])
        if share.count > 1 and share.value > flipped.value:
            which = f"the “{name}” clips" if stress.is_labelled else f"the clips first answered “{name}”"
            said.append(f"Of {which}, {share.count:,} of {share.clips:,} do.")
        if (conditions := len(stress.outcomes)) > 1:
            flipping = sum(bool(each.flipped.count) for each in stress.outcomes)
            some = "all" if flipping == conditions else f"{flipping} of the"
            said.append(f"Clips flip under {some} {conditions} conditions.")
    rescue = max(stress.outcomes, key=lambda each: (each.rescued - each.broken, -each.condition.step))
    if stress.is_rescued_by(rescue.column):
        said.append(
            f"Wrong answers fall from {rescue.wrong.count + rescue.rescued - rescue.broken:,} to "
            f"{rescue.wrong.count:,} under “{rescue.condition.about}”."
        )
    if (distinct := len({each.digest for each in stress.clips})) < _FEW_CLIPS:
        said.append(
            f"{'One clip' if distinct == 1 else f'These {distinct:,} clips'} can show little: a change that "
            f"flips none could still flip {Share(0, distinct).interval[1]:.0%} of such clips."
        )
    return said


def _of_number(stress: Stress) -> list[str]:
    worst, name, labels = stress.outcomes[0], stress.clips[0].watched, stress.model.labels or ()
    said = [f"No change that was tried moves the mean of “{name}”"]
    if worst.rise:
        moves, clips = "rises" if worst.rise > 0 else "falls", count_of(worst.flipped.clips, "clip")
        said = [f"“{name}” {moves} by {abs(worst.rise):.3g}: {worst.condition.about}"]
        said.append(f"Over {clips}, it goes from {worst.untouched:.3g} to {worst.value:.3g}.")
        said += _doubt(worst)
    if others := [label for label in labels if label != name and stress.target is None]:
        said.append(f"The model also gives {first_few(others)}, which a target can name.")
    return said


def _of_words(stress: Stress) -> list[str]:
    worst, who, broken = stress.outcomes[0], f" for {stress.name}" * bool(stress.second), broken_count(stress)
    if stress.cases:
        said = [
            f"{sum(map(stress.still_fails, stress.cases)):,} of the regression set's "
            f"{count_of(len(stress.cases), 'case')} failed",
            "These pairs were picked because they once failed, so their WER is not that of all recordings.",
        ]
    elif stress.share:
        said = [
            f"{count_of(broken, 'word')} broke{who}, in {stress.share:.0%} of the full sweep",
            "The harshest levels came first, and each WER is that of the recordings which were tried.",
        ]
    else:
        said = [f"No condition that was tried raises the WER{who}"]
        if worst.rise > 0:
            said = [
                f"WER{who} rises from {worst.untouched:.1%} to {worst.value:.1%}: {worst.condition.about}"
            ]
            said += _doubt(worst)
        right = sum(stress.aligned(each).missed.count(False) for each in stress.clips)
        said.append(f"Of {count_of(right, 'word')} right in the clean audio, {broken:,} broke at least once.")
    if stress.second and (other := stress.second.outcome(worst.column)).value is not None:
        goes = f"goes from {other.untouched:.1%} to {other.value:.1%}"
        said.append(f"Under “{worst.condition.about}”, {stress.second.name} {goes}.")
    if not stress.has_references:
        whose = "clean transcripts stand for what was said"
        said.append(f"The recordings have no sentences, so a recognizer's {whose}.")
    if len(stress.clips) < _FEW_RECORDINGS:
        said.append(f"{count_of(len(stress.clips), 'recording')} can show little.")
    return said


def _doubt(outcome: Outcome) -> list[str]:
    """A sentence if the change's 95% interval includes none at all."""
    low, high = outcome.rise_interval or (1, 1)
    return ["That could be chance."] * (low <= 0 <= high)


def as_lines(stress: Stress) -> list[str]:
    """What the command prints: the verdict, each other edit at its worst, and how the model was read."""
    headline, support = verdict(stress)
    worst, lines = worst_of_each_edit(stress), [f"{headline}.", support]
    harmful = [each for each in worst if (each.value if stress.kind == "class" else each.rise)]
    if stress.kind == "words":
        harmful = [each for each in harmful if each.rise > 0]
    if others := [f"{e.condition.about} ({_figure(stress, e)})" for e in harmful if e != stress.outcomes[0]]:
        lines.append(f"Other edits, each at its worst: {first_few(others)}.")
    if stress.kind == "class" and harmful and (steady := [e.condition.edit for e in worst if not e.value]):
        lines.append(f"No clip flips under {', '.join(steady)}.")
    if stress.kind == "words" and (words := [each["word"] for each in word_rows(stress)[:_WORDS_PRINTED]]):
        lines.append(f"The words that break first: {', '.join(words)}.")
    if stress.kind == "words" and (speakers := speaker_rows(stress)) and (hit := speakers[0])["worst"]:
        lines.append(
            f"Of the speakers, “{hit['speaker']}” loses most: {hit['clean_wer']:.1%} clean, and "
            f"{hit['wer']:.1%} under the edits."
        )
    return [*filter(None, lines), stress.reading]


def _figure(stress: Stress, outcome: Outcome) -> str:
    if stress.kind == "class":
        return count_of(outcome.flipped.count, "clip")
    return f"{outcome.rise:+.3g}" if stress.kind == "number" else f"WER {outcome.value:.1%}"


def cost_line(plan: StressPlan) -> str:
    tried = f"{count_of(plan.clips, 'clip')} under {count_of(plan.conditions, 'condition')}"
    return f"{tried}: {plan.passes:,} passes, in about {rough_duration(plan.seconds)}."


def failures_of(stress: Stress, edit: str) -> list[tuple[Stress, Tried, int]]:
    """The failures under an edit, each with the test of the model that failed."""
    return [(t, c, at) for t in stress.tests for c, at in t.failures if stress.conditions[at].edit == edit]


def failure_title(stress: Stress, test: Stress, tried: Tried, column: int) -> str:
    what = f"{tried.untouched.answer} → {(tried.edited[column] or tried.untouched).answer}"
    what = ", ".join(broken_in(test, tried, column)) if stress.kind == "words" else what
    return f"{tried.name}: {what} ({stress.conditions[column].about}{f', {test.name}' * bool(stress.second)})"


def failure_tiles(stress: Stress, test: Stress, tried: Tried, column: int) -> list[Tile]:
    """The clip before and after the edit. Raises EarmarkError if it cannot be made again."""
    row = test.clips.index(tried)

    def answers(at: int) -> list[Said]:
        said = [each.clips[row].said(at) or tried.untouched for each in stress.tests]
        if stress.kind == "words":
            heard = [Said(t.name, s.answer or "(nothing)") for t, s in zip(stress.tests, said, strict=True)]
            return heard + [Said("Said", tried.truth)] * (stress.has_references and at < 0)
        if stress.kind == "number":
            return [Said(tried.watched, said[0].answer)]
        mark, chance = f" ({'wrong' if is_wrong(tried, at) else 'right'})", said[0].probability
        return [
            Said("It says", said[0].answer + mark * bool(tried.truth)),
            Said(tried.watched, percent(chance), chance),
        ]

    part = f", the {PLAYED_SECONDS} s around {(tried.peak or 0) * tried.seconds:.0f} s" * (
        tried.peak is not None
    )
    before, after = test.before_and_after(tried, column)
    return [
        Tile(tried.name + part, before, answers=answers(-1)),
        Tile(stress.conditions[column].about, after, answers=answers(column)),
    ]


def smallest_verdict(flips: Flips) -> tuple[str, str]:
    """A headline, and the sentences that follow it."""
    aim = f"{'stops the model saying' if flips.is_said else 'makes the model say'} {flips.target.quoted}"
    untried = f"The model gave no answer under {', '.join(flips.untried)}." * bool(flips.untried)
    if not flips.flips:
        return f"No change that was tried {aim}.", untried
    first, *others = flips.flips
    detail = f"Its probability goes from {percent(flips.probability)} to {percent(first.probability)}. "
    if others:
        detail += (
            f"{count_of(len(others), 'other change')} {'flip' if others[1:] else 'flips'} it too. "
            "To rank them, each is measured against the harshest usual level of its own edit. "
        )
    return f"The smallest change found that {aim}: {first.about}.", (detail + untried).strip()


def smallest_tiles(flips: Flips, clip: Clip, flip: Flip) -> list[Tile]:
    sides = ("Untouched", flips.probability), (flip.about, flip.probability)
    return [
        Tile(title, sound, answers=[Said(flips.target.name, percent(chance), chance)])
        for (title, chance), sound in zip(sides, flips.before_and_after(clip, flip), strict=True)
    ]

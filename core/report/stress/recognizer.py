"""A recognizer's stress test in words, tables and series, and its failures as a regression set."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...audio.codec import encode_audio
from ...errors import EarmarkError
from ...stats import ratio_interval
from ...stress.files import as_baseline
from ...stress.result import sound_key
from ...stress.speech import SET_BASELINE, SET_TABLE
from ...stress.speech_result import Case, Errors, Rate, SpeechStress
from ..script import table_csv
from ..tiles import Said, Tile
from .figures import Point, Series

WER = "Word error rate"
_FEW_RECORDINGS = 20
_WORDS_LISTED, _WORDS_PRINTED = 100, 8
_NOT_IN_A_NAME = re.compile(r"[^\w.-]+")


def worst_of_each_edit(stress: SpeechStress) -> list[Rate]:
    worst: dict[str, Rate] = {}
    for each in stress.errors[0].rates:
        if each.wer is not None:
            worst.setdefault(each.condition.edit, each)
    return list(worst.values())


def headline(stress: SpeechStress) -> str:
    errors, who = stress.errors[0], f" for {stress.heard[0].recognizer}" * (len(stress.heard) > 1)
    if stress.cases:
        failing = sum(bool(errors.still_fails(each)) for each in stress.cases)
        return f"{failing:,} of the regression set's {len(stress.cases):,} cases fail"
    if stress.share:
        return f"{_words(errors.broken)} broke{who}, in {stress.share:.0%} of the full sweep"
    if (worst := errors.rates[0]).rise <= 0:
        return f"No condition that was tried raises the WER{who}"
    return f"WER{who} rises from {worst.clean_wer:.1%} to {worst.wer:.1%}: {worst.condition.about}"


def support(stress: SpeechStress) -> str:
    errors, count, sentences = stress.errors[0], len(stress.recordings), []
    worst = errors.rates[0]
    if stress.cases or stress.share:
        sentences.append(
            "These pairs were picked as likely to fail, so a condition's WER is not that of all recordings."
        )
    else:
        if worst.rise > 0 and worst.rise_interval:
            low, high = worst.rise_interval
            sentences.append(
                f"That is {100 * worst.rise:.1f} points (95% interval {100 * low:.1f} to {100 * high:.1f})."
            )
        right = sum(each.missed.count(False) for each in errors.clean)
        sentences.append(
            f"Of {_words(right)} right in the clean audio, {errors.broken:,} broke at least once."
        )
    if len(stress.heard) > 1 and worst.wer is not None:
        other = stress.errors[1].rate(worst.column)
        sentences.append(
            f"Under “{worst.condition.about}”, {stress.heard[1].recognizer} goes from "
            f"{other.clean_wer:.1%} to {other.wer:.1%}."
        )
    if not stress.has_references:
        sentences.append(
            "The recordings have no sentences, so "
            f"{stress.heard[0].recognizer}'s clean transcripts stand for what was said."
        )
    if count < _FEW_RECORDINGS:
        sentences.append(f"{count} {'recording' if count == 1 else 'recordings'} can show little.")
    return " ".join(sentences)


def series(stress: SpeechStress) -> dict[str, Series]:
    def of(errors: Errors) -> Series:
        points = [
            Point(each.condition, each.wer, each.interval) for each in errors.rates if each.wer is not None
        ]
        return Series(points, errors.clean_wer)

    return {heard.recognizer: of(errors) for heard, errors in zip(stress.heard, stress.errors, strict=True)}


def condition_rows(stress: SpeechStress) -> list[dict[str, Any]]:
    """The rows of `--json`. A second recognizer's figures are under `second`, with its WER's `difference`."""

    def measured(rate: Rate) -> dict[str, Any]:
        (low, high), (rise_low, rise_high) = rate.interval or (None, None), rate.rise_interval or (None, None)
        paired = {"clean_wer": rate.clean_wer, "rise_low": rise_low, "rise_high": rise_high}
        return {"wer": rate.wer, "low": low, "high": high, **paired, "broken": rate.broken}

    rows = []
    for rate in stress.errors[0].rates:
        row = {"edit": rate.condition.edit, "level": rate.condition.level, "about": rate.condition.about}
        row |= measured(rate) | {"recordings": rate.recordings}
        if len(stress.heard) > 1:
            other, (low, high) = stress.errors[1].rate(rate.column), _gap(stress, rate.column) or (None, None)
            gap = None if other.wer is None or rate.wer is None else other.wer - rate.wer
            row["second"] = measured(other) | {
                "difference": gap,
                "difference_low": low,
                "difference_high": high,
            }
        rows.append(row)
    return rows


def condition_table(stress: SpeechStress) -> pd.DataFrame:
    def row(rate: Rate) -> dict[str, Any]:
        cells: dict[str, Any] = {"Edit": rate.condition.edit, "Condition": rate.condition.about}
        cells |= {"Recordings": rate.recordings, "Clean": _rate(rate.clean_wer), "WER": _rate(rate.wer)}
        cells |= {"Rise, 95%": _points(rate.rise_interval), "Broken words": rate.broken}
        if len(stress.heard) > 1:
            other = stress.errors[1].rate(rate.column)
            cells[stress.heard[1].recognizer] = f"{_rate(other.clean_wer)} → {_rate(other.wer)}"
            cells["Its WER is higher by, 95%"] = _points(_gap(stress, rate.column))
        return cells

    return pd.DataFrame(map(row, stress.errors[0].rates))


def speaker_rows(stress: SpeechStress, number: int = 0) -> list[dict[str, Any]]:
    """`wer` pools every pair of the speaker's that was tried, and `clean_wer` the same pairs' clean audio."""
    errors, rows = stress.errors[number], []
    for speaker, members in stress.speakers.items():
        counts, words = errors.counts[members], errors.words[members]
        tries = (~np.isnan(counts[:, :-1])).sum(axis=1)
        if not (total := int(words @ tries)):
            continue
        by_condition = {at: _rise(errors, members, at) for at in range(len(stress.conditions))}
        worst = max(by_condition, key=by_condition.__getitem__)
        rows.append(
            {
                "speaker": speaker,
                "recordings": len(members),
                "clean_wer": float(counts[:, -1] @ tries / total),
                "wer": float(np.nansum(counts[:, :-1]) / total),
                "worst": stress.conditions[worst].about if by_condition[worst] > 0 else "",
            }
        )
    return sorted(rows, key=lambda each: each["clean_wer"] - each["wer"])


def speaker_table(stress: SpeechStress, number: int = 0) -> pd.DataFrame:
    rows = [
        [each["speaker"], each["recordings"], _rate(each["clean_wer"]), _rate(each["wer"]), each["worst"]]
        for each in speaker_rows(stress, number)
    ]
    return pd.DataFrame(
        rows, columns=["Speaker", "Recordings", "Clean", "Under the edits", "Worst condition"]
    )


def word_rows(stress: SpeechStress, number: int = 0) -> list[dict[str, Any]]:
    return [
        {
            "word": each.word,
            "first_under": stress.conditions[each.first.column].about,
            "heard_as": each.heard_as,
            "readings": each.said,
            "readings_broken": each.broken,
            "breaks": each.breaks,
        }
        for each in stress.errors[number].frail_words[:_WORDS_LISTED]
    ]


def word_table(stress: SpeechStress, number: int = 0) -> pd.DataFrame:
    titles = [
        "Word",
        "Breaks first under",
        "Heard as",
        "Right when clean",
        "Of those, broken",
        "Breaks in all",
    ]
    return pd.DataFrame((list(each.values()) for each in word_rows(stress, number)), columns=titles)


def failure_rows(stress: SpeechStress) -> pd.DataFrame:
    rows = [
        [
            heard.recognizer,
            (recording := stress.recordings[case.row]).name,
            recording.speaker,
            stress.conditions[case.column].edit,
            stress.conditions[case.column].level,
            " ".join(errors.clean[case.row].reference.tokens[place] for place in case.words),
            recording.text,
            heard.clean[case.row],
            heard.edited[case.row][case.column],
        ]
        for heard, errors in zip(stress.heard, stress.errors, strict=True)
        for case in errors.failures
    ]
    names = "recognizer id speaker edit level broken_words reference heard_clean hypothesis"
    return pd.DataFrame(rows, columns=names.split())


def summary(stress: SpeechStress) -> dict[str, Any]:
    def of(number: int) -> dict[str, Any]:
        return {
            "recognizer": stress.heard[number].recognizer,
            "clean_wer": stress.errors[number].clean_wer,
            "broken_words": stress.errors[number].broken,
            "speakers": speaker_rows(stress, number),
            "words": word_rows(stress, number),
        }

    return of(0) | {
        "recordings": len(stress.recordings),
        "seed": stress.seed,
        "normalizer": stress.normalizer,
        "share_tried": stress.share or 1.0,
        "reading": stress.reading,
        "verdict": f"{headline(stress)}. {support(stress)}".strip(),
        "conditions": condition_rows(stress),
        "second": of(1) if len(stress.heard) > 1 else None,
    }


def as_lines(stress: SpeechStress) -> list[str]:
    table = condition_table(stress).drop(columns="Edit")
    lines = [
        stress.reading,
        f"{headline(stress)}.",
        support(stress),
        "",
        table[table["Recordings"] > 0].to_string(index=False),
    ]
    if words := [each.word for each in stress.errors[0].frail_words[:_WORDS_PRINTED]]:
        lines.append(f"The words that break first: {', '.join(words)}.")
    if (speakers := speaker_rows(stress)) and (hit := speakers[0])["worst"]:
        lines.append(
            f"Of {len(speakers)} speakers, “{hit['speaker']}” loses most: {hit['clean_wer']:.1%} clean, and "
            f"{hit['wer']:.1%} under the edits."
        )
    return lines


def failure_title(stress: SpeechStress, case: Case, number: int = 0) -> str:
    tokens = stress.errors[number].clean[case.row].reference.tokens
    words = ", ".join(tokens[place] for place in case.words)
    who = f", {stress.heard[number].recognizer}" * (len(stress.heard) > 1)
    return f"{stress.recordings[case.row].name}: {words} ({stress.conditions[case.column].about}{who})"


def failure_tiles(stress: SpeechStress, case: Case) -> list[Tile]:
    """Raises EarmarkError if the recording cannot be made again."""
    before, after = stress.before_and_after(case.row, case.column)
    clean = [Said(each.recognizer, each.clean[case.row] or "(nothing)") for each in stress.heard]
    edited = [
        Said(each.recognizer, each.edited[case.row][case.column] or "(nothing)") for each in stress.heard
    ]
    recording = stress.recordings[case.row]
    said = [Said("Said", recording.text)] * stress.has_references
    return [
        Tile(recording.name, before, answers=[*clean, *said]),
        Tile(stress.conditions[case.column].about, after, answers=edited),
    ]


def regression_set(stress: SpeechStress, folder: Path | None = None) -> Iterator[tuple[str, bytes]]:
    """The first recognizer's failures as files by name: enough to replay, hear and train on."""
    if not (failures := stress.errors[0].failures):
        raise EarmarkError("No word broke, so there is no regression set to save.")
    rows = {row: place for place, row in enumerate(sorted({each.row for each in failures}))}
    pairs, heard = {(each.row, each.column) for each in failures}, stress.heard[0]
    listed, failed = [], []
    # Several speakers may have read one sentence, and a table needs an id for each reading.
    is_unique = len({stress.recordings[row].name for row in rows}) == len(rows)
    for row, place in rows.items():
        recording = stress.recordings[row]
        stem, clip = f"{place + 1}-{_NOT_IN_A_NAME.sub('_', recording.name)[:80]}", recording.clip()
        listed.append(
            [recording.name if is_unique else stem, recording.speaker, f"clean/{stem}.wav", recording.text]
        )
        # Anything less than floats would change the sound's digest, by which a baseline finds it.
        yield listed[-1][2], encode_audio(clip.samples, clip.rate, subtype="FLOAT")
        for column, condition in enumerate(stress.conditions):
            if (row, column) in pairs and (
                not condition.is_own or sound_key(clip.digest, column) in stress.sounds
            ):
                name = f"{stem}-{_NOT_IN_A_NAME.sub('_', condition.edit)}{condition.level:+g}"
                failed.append(
                    [name, recording.speaker, condition.about, f"edited/{name}.wav", recording.text]
                )
                yield (
                    failed[-1][3],
                    encode_audio(stress.before_and_after(row, column)[1].samples, stress.rate),
                )
    yield SET_TABLE, table_csv(pd.DataFrame(listed, columns=["id", "speaker", "audio", "text"]))
    yield (
        "failures.csv",
        table_csv(pd.DataFrame(failed, columns=["id", "speaker", "condition", "audio", "text"])),
    )
    edited = [
        [text if (row, at) in pairs else None for at, text in enumerate(heard.edited[row])] for row in rows
    ]
    baseline = replace(
        stress,
        recordings=[
            replace(stress.recordings[row], name=listed[at][0], file=f"./{listed[at][2]}", offset=None)
            for row, at in rows.items()
        ],
        heard=[replace(heard, clean=[heard.clean[row] for row in rows], edited=edited)],
        cases=tuple(replace(each, row=rows[each.row]) for each in failures),
        notes=[],
    )
    yield SET_BASELINE, as_baseline(baseline, folder)


def regression_zip(stress: SpeechStress) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in regression_set(stress):
            archive.writestr(f"regression-set/{name}", data)
    return file.getvalue()


def _gap(stress: SpeechStress, column: int) -> tuple[float, float] | None:
    first, second = (each.counts[:, column] for each in stress.errors)
    tried = ~np.isnan(first)
    return ratio_interval((second - first)[tried].astype(int), stress.errors[0].words[tried])


def _rise(errors: Errors, rows: list[int], column: int) -> float:
    rises = errors.counts[rows, column] - errors.counts[rows, -1]
    return float(np.nansum(rises) / max(1, errors.words[rows][~np.isnan(rises)].sum()))


def _words(count: int) -> str:
    return "1 word" if count == 1 else f"{count:,} words"


def _rate(wer: float | None) -> str:
    return "" if wer is None else f"{wer:.1%}"


def _points(interval: tuple[float, float] | None) -> str:
    return f"{100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}" if interval else ""

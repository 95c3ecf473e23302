"""A reading is one sentence, read by one speaker and heard by one recognizer.

A sentence is its words, with its id where a table has ids. Every merge and every pairing of results is made
here, and each that changes a count leaves a note.
"""

import os.path
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences
from ..tables.sheet import first_few
from ..text.normalize import tokenize

_SECONDS = ("duration", "offset")
_SIGNS = {"-": "minus", "+": "plus", "&": "and"}  # which the English rules would drop
_SIGN = re.compile(r"[+&]|(?<!\S)-(?= ?\d)")


class Reading(NamedTuple):
    """A reading's identity, with unknown parts blank. `repeat` counts earlier rows that agree in the rest."""

    id: str
    words: str
    speaker: str
    recognizer: str
    repeat: int


Identify = Callable[[Sentences], list[Reading]]


def _identifier(tables: Sequence[Sentences]) -> Identify:
    """A function that names the readings in any of these tables, whichever columns each of them has.

    An id counts only where it tells apart sentences with the same words, and a recognizer's name only if
    there are several.
    """
    named = {
        pair
        for each in tables
        if not each.numbered
        for pair in zip(each.keys, each.values("id"), strict=True)
    }
    ids_of = Counter(words for words, _ in named)
    has_several = len({name for each in tables for name in each.values("recognizer")} - {""}) > 1

    def readings_in(results: Sentences) -> list[Reading]:
        seen: Counter[tuple[str, ...]] = Counter()
        readings = []
        columns = map(results.values, ("id", "speaker", "recognizer"))
        for words, key, speaker, recognizer in zip(results.keys, *columns, strict=True):
            needs_id = ids_of[words] > 1 and not results.numbered
            parts = (key * needs_id, words, speaker.casefold(), recognizer * has_several)
            readings.append(Reading(*parts, seen[parts]))
            seen[parts] += 1
        return readings

    return readings_in


def _recordings(results: Sentences) -> list[tuple[object, ...] | None]:
    """Each row's stretch of audio, if it names a file that is there. A script only proposes names."""
    times = results.rows.reindex(columns=list(_SECONDS)).astype(float).fillna(0).round(3).to_numpy().tolist()
    return [
        (audio, *seconds, words) if audio and os.path.isfile(audio) else None  # noqa: PTH113 (any cell)
        for audio, seconds, words in zip(results.values("audio"), times, results.keys, strict=True)
    ]


def merge_results(tables: Sequence[Sentences]) -> Sentences | None:
    """Several tables as one, with the table's name under `batch`.

    A reading by a named speaker, or of the same recording, replaces the same one in an earlier table. Tables
    that name no speaker are otherwise different speakers, unless one of them is wholly repeated in the other.
    """
    if len(tables) < 2:
        return next((each.noting(*_pooled_recognizers(each)) for each in tables), None)
    notes = [note for table in tables for note in table.notes]
    named = [replace(table, name=name) for table, name in zip(tables, distinct_names(tables), strict=True)]
    identify = _identifier(named)

    def by_recording(table: Sentences) -> list[object]:
        both = zip(_recordings(table), identify(table), strict=True)
        return [(audio, each.speaker, each.recognizer) if audio else object() for audio, each in both]

    named = _without_replaced(_without_copies(named, identify, notes), by_recording, notes)
    named = _without_replaced(_with_speakers(named, identify, notes), identify, notes)
    rows = pd.concat([_for_merging(table) for table in named], ignore_index=True)
    rows = rows.fillna({column: "" for column in rows if column not in _SECONDS})
    merged = Sentences("the results", rows, tuple(notes), any(table.numbered for table in tables))
    return merged.noting(*_pooled_recognizers(merged), *_shared_recordings(merged))


def distinct_names(tables: Sequence[Sentences]) -> list[str]:
    """Each file's name without its suffix, and with a number where two files have one name."""
    stems = [re.sub(r"(?<=.)\.\w+$", "", each.name) for each in tables]
    return [f"{stem} ({at + 1})" if stems.count(stem) > 1 else stem for at, stem in enumerate(stems)]


def pair_readings(first: Sentences, second: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """The positions, in two recognizers' tables, of the recordings that both heard.

    Rows that name the same audio are paired first. Of the rest, a row with no speaker is paired with a named
    one only when no other row could be meant.
    """
    here, there = (
        {audio: at for at, audio in enumerate(_recordings(each)) if audio} for each in (first, second)
    )
    pairs = [(at, there[audio]) for audio, at in here.items() if audio in there]
    by_id = not (first.numbered or second.numbered)
    sides: list[defaultdict[tuple[str, str], defaultdict[str, list[int]]]] = []
    for side, table in enumerate((first, second)):
        sides.append(defaultdict(lambda: defaultdict(list)))
        paired, rows = (
            {pair[side] for pair in pairs},
            zip(table.values("id"), table.keys, table.values("speaker"), strict=True),
        )
        for position, (key, words, speaker) in enumerate(rows):
            if position not in paired:
                sides[-1][key * by_id, words][speaker.casefold()].append(position)
    for sentence, ours in sides[0].items():
        theirs = sides[1][sentence]
        for speaker in ours.keys() & theirs.keys():
            pairs += zip(ours[speaker], theirs[speaker], strict=False)
        ours_left, theirs_left = (
            sorted(at for speaker in side.keys() - other.keys() for at in side[speaker])
            for side, other in ((ours, theirs), (theirs, ours))
        )
        is_unnamed = {""} in (ours.keys() - theirs.keys(), theirs.keys() - ours.keys())
        if is_unnamed and len(ours_left) == len(theirs_left):
            pairs += zip(ours_left, theirs_left, strict=True)
    positions = np.array(sorted(pairs), dtype=int).reshape(-1, 2)
    return positions[:, 0], positions[:, 1]


def sentences_read(results: Sentences, texts: Sentences) -> list[list[int]]:
    """For each result, the positions of the sentences in `texts` that it is a reading of, its own id's first.

    The words decide. They may be written another way ("twenty" for "20") if the id agrees or there is none.
    """
    by_words: defaultdict[str, list[int]] = defaultdict(list)
    for position, key in enumerate(texts.keys):
        by_words[key].append(position)
    written = texts.values("text")
    by_id = {key: position for position, key in enumerate(texts.values("id"))}
    by_speech: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    if results.numbered and not by_words.keys() >= set(results.keys):
        for position, words in enumerate(texts.keys):
            by_speech[_as_spoken(written[position]), _beyond_english(words)].append(position)
    found = []
    for key, words, text in zip(results.values("id"), results.keys, results.values("text"), strict=True):
        same, own = by_words.get(words, []), by_id.get(key)
        if own is not None and not same and _as_spoken(written[own]) == _as_spoken(text):
            same = by_words[texts.keys[own]]
        elif not same and by_speech:
            same = by_speech.get((_as_spoken(text), _beyond_english(words)), [])
        found.append([own, *(at for at in same if at != own)] if own in same and own is not None else same)
    return found


def _as_spoken(text: str) -> str:
    signed = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", text)
    return " ".join(tokenize(signed, "english")) or text


def _beyond_english(words: str) -> str:
    """The accents and symbols that the English rules would lose."""
    return re.sub(r"[a-z0-9 $£€¢%.,:&+-]", "", words)


def _unnamed(table: Sentences, identify: Identify) -> dict[Reading, tuple[str, str]]:
    """The readings that have no speaker, each with what was heard and how long it took."""
    outcomes = zip(table.values("hypothesis"), map(str, table.values("duration")), strict=True)
    return {each: heard for each, heard in zip(identify(table), outcomes, strict=True) if not each.speaker}


def _without_copies(tables: list[Sentences], identify: Identify, notes: list[str]) -> list[Sentences]:
    """The tables without any that was added again, perhaps with more rows, and so is the same speaker's."""
    unnamed, kept = [_unnamed(table, identify) for table in tables], list(tables)
    for pair in combinations(range(len(tables)), 2):
        for part, whole in (pair, pair[::-1]):
            if unnamed[part] and unnamed[part].items() <= unnamed[whole].items():
                notes.append(
                    f"The {len(unnamed[part]):,} readings in {tables[part].name} are also in "
                    f"{tables[whole].name}, word for word, so they count once. If they are another "
                    "speaker's, name the speakers."
                )
                kept[part], unnamed[part] = (
                    kept[part].where(list(map(bool, kept[part].values("speaker")))),
                    {},
                )
    return kept


def _with_speakers(tables: list[Sentences], identify: Identify, notes: list[str]) -> list[Sentences]:
    """The tables, each with its own name as the speaker's if they share sentences and name no speaker."""
    unnamed = [set(_unnamed(table, identify)) for table in tables]
    counts = Counter(reading for each in unnamed for reading in each)
    shared = {reading for reading, count in counts.items() if count > 1}
    clashing = [table for table, each in zip(tables, unnamed, strict=True) if each & shared]
    if clashing:
        notes.append(
            f"The tables {first_few([table.name for table in clashing])} name no speaker, and have "
            f"{len(shared):,} sentences in common. Each counts as a speaker of its own. To let a later one "
            "replace an earlier one, give both the same speaker."
        )

    def named(table: Sentences) -> Sentences:
        speakers = [speaker or table.name for speaker in table.values("speaker")]
        return replace(table, rows=table.rows.assign(speaker=speakers))

    return [named(table) if table in clashing else table for table in tables]


def _without_replaced(
    tables: list[Sentences], identify: Callable[[Sentences], Sequence[object]], notes: list[str]
) -> list[Sentences]:
    readings = list(map(identify, tables))
    latest = {reading: at for at, each in enumerate(readings) for reading in each}
    kept = []
    for at, (table, each) in enumerate(zip(tables, readings, strict=True)):
        holders = [latest[reading] for reading in each]
        notes += (
            f"{tables[other].name} has {count:,} of the readings in {table.name} again, with the same "
            f"sentence, speaker and recognizer. The later ones count: {count:,} replaced."
            for other, count in Counter(holders).items()
            if other != at
        )
        kept.append(table.where([holder == at for holder in holders]))
    return kept


def _for_merging(table: Sentences) -> pd.DataFrame:
    return table.rows.assign(batch=[earlier or table.name for earlier in table.values("batch")])


def _pooled_recognizers(results: Sentences) -> Iterator[str]:
    if len(names := sorted(set(results.values("recognizer")) - {""})) > 1:
        yield f"The results of {len(names)} recognizers are counted together: {first_few(names)}."


def _shared_recordings(results: Sentences) -> Iterator[str]:
    if "audio" in results.rows:
        heard = results.rows[results.rows["audio"] != ""].filter(["audio", "offset", "recognizer"])
        if repeats := int(heard.duplicated().sum()):
            yield f"{repeats:,} readings name the same recording as an earlier one. Every one of them counts."

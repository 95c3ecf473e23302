"""Which recordings train, pick the epoch and test. No sentence both trains and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..prioritize.study.design import Split, split_rows
from ..tables.sheet import first_few

_FEWEST_SPEAKERS = 3


@dataclass(frozen=True)
class Parts:
    train: Sentences
    validation: Sentences
    test: Sentences
    notes: tuple[str, ...]


def divide(
    recordings: Sentences,
    selection: Sentences | None = None,
    validation: Sentences | None = None,
    test: Sentences | None = None,
    *,
    seed: int = 0,
) -> Parts:
    """Divide recordings into training, validation and test.

    A part that is not given is a tenth of the speakers, or of the sentences if there are fewer than three
    speakers. Those with the least in the `selection` are held out first. A given `test` stays whole.
    """
    for each in (recordings, validation, test):
        require_texts(each)
    notes, speakers = list(recordings.notes), speakers_of(recordings.rows)
    recordings = replace(recordings, notes=())
    chosen = np.ones(len(recordings), bool) if selection is None else _selected(recordings, selection, notes)
    taken = [key for each in (validation, test) if each for key in _stretches(each)]
    free = ~np.isin(_stretches(recordings), taken) if taken else np.ones(len(recordings), bool)
    groups = speakers if len(set(speakers[free])) >= _FEWEST_SPEAKERS else np.arange(len(recordings))
    shares = pd.Series(chosen[free]).groupby(groups[free]).mean().sample(frac=1, random_state=seed)
    spare, tenth, held = shares.sort_values(kind="stable").index, max(1, len(shares) // 10), []
    for given in (test, validation):
        rows = np.isin(groups, spare[:tenth]) & free & (given is None)
        held.append(given or recordings.where(rows))
        spare, free = (spare if given else spare[tenth:]), free & ~rows
    if not ((chosen & free).any() and all(held)):
        raise EarmarkError(
            f"The {len(recordings):,} recordings are too few: some train, some pick the epoch, some test."
        )
    trained = _trained_sentences(recordings.where(chosen & free).keys, held[0].keys, seed, whole=bool(test))
    if not trained:
        raise EarmarkError(
            "Every sentence to train on is also in the test, which would flatter the gain. "
            + ("Test on other sentences, or name no test." if test else "Record other sentences too.")
        )
    trains = chosen & free & np.array([key in trained for key in recordings.keys])
    tested = held[0].where([key not in trained for key in held[0].keys])
    if shared := int((chosen & free & ~trains).sum()) + len(held[0]) - len(tested):
        notes.append(f"{shared:,} recordings are left out, so that no sentence both trains and tests.")
    if selection is not None and (lost := int((chosen & ~free).sum())):
        notes.append(f"{lost:,} of the selected recordings are held out, to pick the epoch or to test.")
    return Parts(recordings.where(trains), held[1], tested, tuple(notes))


def _trained_sentences(train: Sequence[str], test: Sequence[str], seed: int, *, whole: bool) -> set[str]:
    """The sentences that stay in the training, and so leave the test.

    Of those that both have, the test gets all if it must stay `whole`, or else enough to have a tenth of all.
    """
    ours, theirs = set(train), set(test)
    shared = np.random.default_rng(seed).permutation(sorted(ours & theirs)).tolist()
    wanted = len(theirs) if whole else max(1, len(ours | theirs) // 10)
    return ours - set(shared[: max(0, wanted - len(theirs - ours))])


def require_texts(recordings: Sentences | None) -> None:
    if recordings is not None and not recordings.rows["text"].ne("").any():
        raise EarmarkError("The recordings have no sentences. Give the script whose ids name them (--texts).")


def _selected(recordings: Sentences, selection: Sentences, notes: list[str]) -> np.ndarray:
    """Mark the selected recordings: by id and text, or by text alone if the ids do not match these."""
    ours, theirs = (list(zip(each.rows["id"], each.keys, strict=True)) for each in (recordings, selection))
    by_id = set(ours) & set(theirs)
    by_text = {text for _, text in set(theirs) - by_id}
    recorded = {text for _, text in ours}
    absent = [key for key, text in theirs if text not in recorded]
    if len(absent) == len(theirs):
        raise EarmarkError(f"No sentence of {selection.name} is among the recordings.")
    if absent:
        notes.append(f"No recording for {len(absent):,} of the selected sentences: {first_few(absent)}.")
    return np.array([each in by_id or each[1] in by_text for each in ours])


def _stretches(recordings: Sentences) -> list[str]:
    rows = recordings.rows.reindex(columns=["audio", "offset"])
    return [f"{Path(audio).resolve()}@{offset}" for audio, offset in rows.itertuples(index=False)]


def speakers_of(rows: pd.DataFrame) -> np.ndarray:
    return rows["speaker"].to_numpy(dtype=str) if "speaker" in rows else np.full(len(rows), "")


def split_by_speaker(recordings: Sentences, seed: int) -> Split:
    """Split speakers 8:1:1, as the paper splits sentences, and keep the test's sentences out of the rest."""
    split, keys = _split_speakers(recordings.rows, seed), pd.Series(recordings.keys)
    offered, tested = (keys.iloc[rows].tolist() for rows in (np.r_[split.seed, split.candidates], split.test))
    trains = keys.isin(_trained_sentences(offered, tested, seed, whole=False)).to_numpy()
    if not trains[split.candidates].any():
        raise EarmarkError(f"{recordings.name} has too few different sentences: some train, and others test.")
    first, candidates = (rows[trains[rows]] for rows in (split.seed, split.candidates))
    return Split(first, split.validation, candidates, split.test[~trains[split.test]])


def _split_speakers(rows: pd.DataFrame, seed: int) -> Split:
    """Split the rows by speaker, or one by one if there are fewer than three speakers."""
    speakers, rng = speakers_of(rows), np.random.default_rng(seed)
    if len(names := np.unique(speakers)) < _FEWEST_SPEAKERS:
        return split_rows(len(rows), seed)
    tenth = max(1, len(names) // 10)
    shuffled = rng.permutation(len(rows))
    test, validation, selection = (
        shuffled[np.isin(speakers[shuffled], part)]
        for part in np.split(rng.permutation(names), [tenth, 2 * tenth])
    )
    cut = len(selection) // 10
    return Split(selection[:cut], validation, selection[cut:], test)


def leaks(train: Sentences, test: Sentences) -> Iterator[str]:
    """Say if the test may share speakers with the training, since that limits whom the gain holds for."""
    heard, tested = (set(speakers_of(each.rows)) for each in (train, test))
    if "" in heard | tested:
        yield "Speakers are not named, so the test may share them with the training."
    elif heard & tested:
        yield "The test shares speakers with the training, so the gain may hold only for them."

from math import log, sqrt
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

from core.corpora.sentences import Sentences
from core.errors import EarmarkError
from core.prioritize.study.design import StudySettings
from core.repair import result
from core.repair import study_result as summary
from core.repair.splitting import divide, leaks, split_by_speaker
from core.repair.study_result import Features, RepairStudy
from core.report.repair_text import study_verdict, support
from core.text.align import align
from core.training.schedule import Schedule


def recordings(speakers, each=10):
    rows = [
        (f"{who}-{n}", f"text {who} {n}", f"/{who}/{n}.wav", f"p{who}")
        for who in range(speakers)
        for n in range(each)
    ]
    return Sentences("corpus", pd.DataFrame(rows, columns=["id", "text", "audio", "speaker"]))


def test_no_speaker_is_on_two_sides():
    corpus = recordings(20)
    split, parts = split_by_speaker(corpus, 3), divide(corpus, seed=3)
    of_study = [
        corpus.rows.iloc[rows] for rows in (np.r_[split.seed, split.candidates], split.validation, split.test)
    ]
    for sides in (of_study, [each.rows for each in (parts.train, parts.validation, parts.test)]):
        assert [len(rows) for rows in sides] == [160, 20, 20]
        assert sum(rows["speaker"].nunique() for rows in sides) == 20
    assert list(leaks(parts.train, parts.test)) == []


def test_a_selection_is_kept_whole_where_others_can_be_held_out():
    corpus = recordings(10)
    selection = corpus.where(corpus.rows["speaker"] < "p8")
    parts = divide(corpus, selection)
    assert parts.train.rows["id"].tolist() == selection.rows["id"].tolist()
    assert divide(corpus, corpus).notes == (
        "20 of the selected recordings are held out, to pick the epoch or to test.",
    )


def test_no_sentence_trains_and_tests_though_everyone_reads_one_script():
    rows = recordings(10, each=50).rows
    corpus = Sentences("corpus", rows.assign(text=[f"text {n % 50}" for n in range(500)]))
    parts, split = divide(corpus), split_by_speaker(corpus, 0)
    offered, tested = (corpus.rows.iloc[each] for each in (np.r_[split.seed, split.candidates], split.test))
    for train, test in ((parts.train.rows, parts.test.rows), (offered, tested)):
        assert (len(train), len(test)) == (8 * 45, 5) and set(train["text"]).isdisjoint(test["text"])
    selection = corpus.where(corpus.rows["text"].isin(["text 1", "text 2"]))
    assert [len(each) for each in attrgetter("train", "test")(divide(corpus, selection))] == [8 * 2, 48]
    given = corpus.where(np.arange(500) < 20)
    parts = divide(corpus, test=given)
    assert len(parts.test) == 20 and set(parts.train.keys).isdisjoint(given.keys)
    with pytest.raises(EarmarkError, match="Every sentence to train on is also in the test"):
        divide(corpus, test=corpus.where(np.arange(500) < 50))


def test_one_speaker_is_split_by_sentence_and_that_is_said():
    parts = divide(recordings(1, each=50))
    assert [len(each) for each in (parts.train, parts.validation, parts.test)] == [40, 5, 5]
    assert "shares speakers" in next(leaks(parts.train, parts.test))


def test_the_features_of_a_selection():
    texts = ["cat", "cat", "dog"]  # one triphone each
    features = Features(
        texts, [align(*pair) for pair in zip(texts, ["cat", "cut", "dog"], strict=True)], "basic"
    )
    assert np.isnan(Features(texts, features._rows, "de").of(np.array([0]))["diversity"])
    expected = {"selection_wer": 0.5, "triphone_distance": sqrt(0.5), "diversity": 3 * log(3)}
    assert features.of(np.array([0, 1])) == pytest.approx(expected)
    assert features.of(np.array([0, 2]))["triphone_distance"] == 0


def test_words_fixed_and_broken():
    tested = result.Tested("a", "", "a.wav", 0, 1, "the cat sat down", "a cut sat down", "the cut sad down")
    repair = result.Repair("", "", "", Schedule(), "basic", 0, 1, 1, [0.5, 0.4, 0.4], [tested], [])
    assert repair.words().to_numpy().tolist() == [["the", 1, 0], ["sat", 0, 1]]
    assert (repair.wer, repair.epoch) == (result.Change(0.5, 0.5, None, None), 1)


def test_a_gain_from_fewer_insertions_is_accounted_for():
    tested = result.Tested("a", "", "a.wav", 0, 1, "the cat", "the cat is up", "the cat")
    repair = result.Repair("", "m", "", Schedule(), "basic", 0, 1, 1, [0.5, 0.4], [tested], [])
    assert "fixed 0 words and broke 0. Words heard but never said went from 2 to 0." in support(repair)[1]


def test_methods_are_paired_within_runs():
    """The splits differ by far more than the methods, and against the selections' WER."""
    rows = [
        {"corpus": "c", "recognizer": "r", "budget": 100, "split": split, "method": method}
        | {"gain": 0.1 * split + lead * (1 + split / 10), "selection_wer": lead - split}
        for split in range(6)
        for method, lead in (("random", 0), ("pep", 0.01), ("auto", 0.02))
    ]
    others = dict.fromkeys(["sentences", "wer_before", "wer", "cer", "triphone_distance", "diversity"], 1)
    study = RepairStudy(StudySettings(), Schedule(), pd.DataFrame(rows).assign(**others))
    best = summary.standings(study).iloc[0]
    assert best["method"] == "auto" and 0.02 < best["low"] < best["over_random"] < best["high"] < 0.03
    assert summary.duels(study).iloc[0][["other", "wins", "p"]].tolist() == ["pep", 6, 2 / 2**6]
    wer = summary.correlations(study).iloc[0]
    assert wer["within_cases"] < -0.9 and wer["within_splits"] == pytest.approx(1)
    assert study_verdict(study)[0].startswith("Auto repaired most")
    one_run = RepairStudy(StudySettings(), Schedule(), study.results.query("split == 0"))
    assert study_verdict(one_run)[0].endswith("no ranking clearly beat random")

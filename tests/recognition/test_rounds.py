"""Rounds in the studio, through the commands and the API: each reading counts once, as its own sentence."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from core import api
from core.corpora.sentences import text_key
from core.errors import EarmarkError
from core.prioritize.study.design import StudySettings
from core.prioritize.study.result import STUDIES
from core.prioritize.study.run import StudyRequest
from core.recognition.sources import Source
from core.requests import Context

SIGNED = {
    "c0": "Set the freezer to -5 degrees.",
    "c1": "Set the freezer to 5 degrees.",
    "c2": "What is 12 + 4?",
    "c3": "What is 12 - 4?",
    "c4": "What is 12 * 4?",
    "c5": "Add a tip of $10.",
    "c6": "Add a tip of 10%.",
    "d0": "Wir trinken Bier in Maßen.",
    "d1": "Wir trinken Bier in Massen.",
}
ROOMS = pd.DataFrame({"id": [f"r{n}" for n in range(106)], "text": [f"Go to room {n}." for n in range(106)]})


def heard(rows, **columns):
    return rows.assign(hypothesis=rows["text"]).assign(**columns)


@pytest.mark.parametrize("columns", [["id", "text"], ["text"]])
def test_sentences_that_differ_in_a_symbol_are_different_sentences(columns):
    texts = pd.DataFrame(SIGNED.items(), columns=["id", "text"])
    results = heard(texts[texts["id"].isin(["c1", "c2", "c5", "d0"])][columns])
    ranked = api.rank(texts, results, pin=["c0"]).rows["id"].tolist()
    assert ranked[0] == "c0" and sorted(ranked) == ["c0", "c3", "c4", "c6", "d1"]


def test_a_result_in_words_is_of_the_one_sentence_that_is_said_so():
    said = ["set the freezer to minus five degrees", "what is twelve plus four", "ADD A TIP OF TEN PERCENT"]
    ranked = api.rank(
        pd.DataFrame(SIGNED.items(), columns=["id", "text"]), list(zip(said, said, strict=True))
    )
    assert SIGNED.keys() - set(ranked.rows["id"]) == {"c0", "c2", "c6"}


@pytest.mark.parametrize("lacking", ["id", "recognizer"])
def test_retakes_replace_their_readings_whichever_column_they_lack(lacking):
    first = heard(ROOMS, speaker="Ann", recognizer="mine")
    ranking = api.rank(ROOMS, [first, first[:10].drop(columns=lacking)], keep_recorded=True)
    assert "after 106 results" in ranking.settings


@pytest.fixture
def takes(tmp_path):
    for number in range(2):
        (folder := tmp_path / f"takes{number}").mkdir()
        soundfile.write(folder / "r1.wav", np.random.default_rng(number).uniform(-0.1, 0.1, 4000), 16_000)
    return [tmp_path / "takes0", tmp_path / "takes1"]


def test_a_recording_that_is_transcribed_again_counts_once(takes):
    tables = [api.transcribe(takes[0], lambda _, text=text: text, texts=ROOMS) for text in ("go", "geh")]
    assert "after 1 results" in api.rank(ROOMS, tables).settings


def test_two_recognizers_are_paired_by_their_recordings(takes):
    first, second = (
        pd.concat(
            api.transcribe(folder, lambda _, text=text: text, texts=ROOMS)
            .to_frame()
            .assign(speaker=f"{text} {at}")
            for at, folder in enumerate(takes)
        )
        for text in ("go", "go to")
    )
    comparison = api.wer(first, against=second).comparison
    assert (comparison.sentences, comparison.first_wer, comparison.second_wer) == (2, 0.75, 0.5)


def test_a_script_that_is_partly_filled_in_asks_about_the_rest(earmark, tmp_path):
    ROOMS.to_csv(texts := tmp_path / "texts.csv", index=False)
    heard(ROOMS[:40]).merge(ROOMS, how="right").to_csv(script := tmp_path / "script.csv", index=False)
    for command in (["wer", script], ["rank", texts, "--results", script], ["study", script]):
        run = earmark(*command)
        assert run.code == 2 and "66 of its 106 rows" in run.err and "--blank" in run.err
    rates = [
        earmark("wer", script, "--blank", each, "--json").json()["wer"] for each in ("unrecorded", "missed")
    ]
    assert rates == [0, 66 / 106]
    assert (
        earmark("rank", texts, "--results", script, "--blank", "unrecorded", "--json").json()["candidates"]
        == 66
    )


def test_one_blank_is_a_question_only_in_a_script(takes):
    table = heard(ROOMS, hypothesis=["", *ROOMS["text"][1:]])
    assert api.wer(table).counts.errors == 4
    with pytest.raises(EarmarkError, match="1 of its 106"):
        api.wer(table.assign(purpose="ranked"))
    silent = api.transcribe(takes[0], lambda _: "", texts=ROOMS.assign(purpose="ranked"))
    assert api.wer(silent.to_frame()).wer == 1


def test_what_r_writes_for_a_missing_hypothesis_is_blank():
    table = heard(ROOMS, hypothesis=[*ROOMS["text"][:40], *["NA"] * 66])
    assert api.wer(table, blank="unrecorded").sentences == 40


@pytest.mark.parametrize(
    ("read", "columns", "cause"),
    [
        (api.wer, {"hypothesis": "['go to room']"}, "a program's output"),
        (api.rank, {"duration": "1500"}, "duration_ms"),
        (api.transcribe, {"audio": "long.wav", "start": ["0", "3"]}, "offset and duration"),
        (api.transcribe, {"audio": "long.wav", "offset": ["0", "1 min"]}, "no number of seconds"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(read, columns, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(ROOMS[:2].assign(**columns))


def test_a_saved_study_says_that_its_rows_were_preselected():
    cells = heard(ROOMS, hypothesis="go").to_dict("list")
    script = {"ranked": list(map(text_key, ROOMS["text"][:50]))}
    StudyRequest((Source("mine", cells=cells),), StudySettings(["shortest-first"]), None, (script,)).run(
        Context()
    )
    (path,) = STUDIES.paths()
    assert STUDIES.load(path).notes[0].startswith("50 of the 106 rows of mine were preselected")

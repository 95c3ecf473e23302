import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from core.errors import EarmarkError
from core.prioritize import example
from core.prioritize.plan import Budget, Choices
from core.prioritize.project import Batch, Mark, Table, marked_ids, with_purposes, with_recordings
from core.prioritize.project_file import ProjectFile, TranscribeProjectRequest
from core.prioritize.ranking import RANKINGS, RankRequest, ScoreRequest
from core.recognition.sources import Source, read_all_results
from core.recognition.wer import ErrorAnalysis, compare, wer_by
from core.requests import Context
from core.storage.choices import change_choice
from core.storage.uploads import store_upload
from tests.release.conftest import released_workspace  # noqa: F401

FILE = ProjectFile("local", "own")
LINES = "Go on.\nStop here.\nTurn left.\nWait for me.\n"


def upload(name, text):
    return store_upload("local", "files", name, text.encode())


def texts():
    return FILE.load().texts.read_texts()


def results(role="results"):
    return read_all_results(FILE.load().sources(role), texts())


def columns(table, *names):
    return list(zip(*map(table.values, names), strict=True))


@pytest.fixture
def studio(tmp_path):
    """`add(speaker, ids)` uploads recordings, and `hear(function, role)` transcribes those that are new."""
    (tmp_path / "ears.py").write_text(
        "def one(samples):\n    return 'go'\n\n\ndef two(samples):\n    return 'on'\n"
    )
    FILE.use_texts(upload("lines.txt", LINES))

    def add(speaker, ids):
        paths = [tmp_path / speaker / f"{key}.wav" for key in ids]
        for path in paths:
            path.parent.mkdir(exist_ok=True)
            soundfile.write(path, np.random.default_rng(len(speaker)).uniform(-0.1, 0.1, 4000), 16_000)
        FILE.add_recordings(paths)
        FILE.name_speaker(FILE.load().batches[-1].key, speaker)

    def hear(function="one", role="results"):
        TranscribeProjectRequest("own", f"{tmp_path}/ears.py:{function}", role).run(Context())

    return add, hear


def test_each_speakers_recordings_are_transcribed_once_by_each_recognizer(studio):
    add, hear = studio
    for speaker, ids in (("ann", "1234"), ("bobby", "12")):
        add(speaker, ids)
        hear()
        hear("two", "rival")
    expected = [(key, "ann") for key in "1234"] + [(key, "bobby") for key in "12"]
    assert columns(results(), "id", "speaker") == columns(results("rival"), "id", "speaker") == expected
    assert compare(ErrorAnalysis(results()), ErrorAnalysis(results("rival"))).sentences == 6
    assert [Path(audio).parent.name for audio in results().values("audio")] == results().values("speaker")

    FILE.name_speaker(FILE.load().batches[1].key, "Bob")
    hear()
    assert results().values("speaker") == results("rival").values("speaker") == ["ann"] * 4 + ["Bob"] * 2


def test_misnamed_recordings_hold_up_no_other_speaker(studio):
    add, hear = studio
    add("ann", ["take"])
    add("bobby", "1")
    with pytest.raises(EarmarkError, match="No recording is named after an id"):
        hear()
    assert columns(results(), "id", "speaker") == [("1", "bobby")]


def test_a_line_added_at_the_top_moves_no_id_mark_or_result(studio):
    add, hear = studio
    add("ann", "3")
    FILE.add_tables(Table(Source(str(upload("heard.csv", "id,hypothesis\n2,stop hear\n")))))
    FILE.mark([Mark("1", "go on")], "pinned")
    FILE.mark([Mark("4", "wait for me")], "excluded")
    for lines in (
        LINES,
        f"A new one.\n{LINES}",
        f"A newer one.\nA new one.\n{LINES.replace('Stop here.', '')}",
    ):
        FILE.use_texts(upload("lines.txt", lines))
    hear()
    assert columns(texts(), "id", "text")[:3] == [("6", "A newer one."), ("5", "A new one."), ("1", "Go on.")]
    assert "an id is not a line number" in texts().notes[0]
    assert results().pairs == [("Stop here.", "stop hear"), ("Turn left.", "go")]
    marks = [*FILE.load().pinned, *FILE.load().excluded]
    assert list(marked_ids(marks, texts()).values()) == ["1", "4"]
    FILE.number_afresh()
    assert list(marked_ids(marks, texts()).values()) == ["3", "5"]
    assert results().pairs == [("Stop here.", "stop hear"), ("Turn left.", "go")]


def test_an_unrelated_list_is_numbered_from_one_and_inherits_no_marks():
    FILE.use_texts(upload("lines.txt", LINES))
    FILE.mark([Mark("1", "go on")], "excluded")
    FILE.use_texts(upload("other.txt", "Something else.\n"))
    assert texts().values("id") == ["1"] and marked_ids(FILE.load().excluded, texts()) == {}


def test_a_result_keeps_its_sentence_when_its_id_is_given_to_another():
    FILE.use_texts(upload("list.csv", "id,text\na,Go on.\nb,Stop.\n"))
    FILE.add_tables(Table(Source(str(upload("heard.csv", "id,hypothesis\na,go in\n")))))
    FILE.remove_texts(FILE.load().texts.path)
    FILE.use_texts(upload("list.csv", "id,text\na,Stop.\nb,Go on.\n"))
    assert results().pairs == [("Go on.", "go in")]


def test_play_finds_a_readings_own_recording_or_none():
    listed = Source("texts", cells={"text": LINES.splitlines()}).read_texts()

    def played(batches, **cells):
        table = read_all_results([Source("results", cells=cells | {"hyp": cells["ref"]})], listed)
        recordings = [
            Batch(who, tuple(f"{who}/{key}.wav" for key in ids), who.strip("?")) for who, ids in batches
        ]
        return with_recordings(table, listed, recordings).values("audio")

    assert played([("?", "1234")], ref=["turn left", "never listed", "go on"]) == ["?/3.wav", "", "?/1.wav"]
    assert played([("?", "1234")], id=["1", "2"], ref=["turn left", "stop here"]) == ["", "?/2.wav"]
    both = {"id": ["1", "1"], "ref": ["go on"] * 2, "speaker": ["ann", "bob"]}
    assert played([("Bob", "1"), ("ann", "1")], **both) == ["ann/1.wav", "Bob/1.wav"]
    assert played([("bob", "1")], **both) == ["", "bob/1.wav"]
    assert played([("?", "1")], **both) == ["", ""]
    assert played([("ann", "1"), ("bob", "1")], id=["1"], ref=["go on"]) == [""]


class TestPurposes:
    @pytest.fixture(autouse=True)
    def download_a_seed_and_then_a_script(self):
        request = RankRequest(ScoreRequest(Source(str(example.TEXTS))), Choices(Budget(200, "sentences")))
        offered = request.scoring.read()
        self.seed, self.script = request.random_seed(offered, 100).rows, request.run(Context()).rows
        FILE.note_script(self.seed)
        FILE.note_script(self.script)
        assert len(set(self.seed["id"]) & set(self.script["id"])) > 20

    def rates(self, ids):
        labelled = with_purposes(example.record(ids), None, FILE.load().scripts)
        return {
            row.group: (row.sentences, row.wer)
            for row in wer_by(ErrorAnalysis(labelled), "purpose").itertuples()
        }

    def test_a_seed_keeps_its_hardest_sentences(self):
        fair = (100, ErrorAnalysis(example.record(self.seed["id"])).wer)
        assert self.rates(self.seed["id"]) == {"seed": fair}
        assert self.rates([*self.seed["id"], *self.script["id"]])["seed"] == fair
        assert list(self.rates(self.seed["id"][:30])) == ["seed"]

    def test_a_seed_that_was_never_recorded_gives_no_fair_figure(self):
        assert list(self.rates(self.script["id"])) == ["ranked"]
        stray = next(key for key in self.seed["id"] if key not in set(self.script["id"]))
        assert sorted(self.rates([*self.script["id"], stray])) == ["", "ranked"]


def test_changes_made_at_once_are_all_kept():
    def change(number):
        ProjectFile("local", "own").mark([Mark(str(number), "words")], "excluded")
        ProjectFile("local", "own").add_tables(Table(Source(f"{number}.csv")))

    with ThreadPoolExecutor(8) as tabs:
        list(tabs.map(change, range(24)))
    assert len(FILE.load().excluded) == len(FILE.load().tables) == 24


def test_a_deleted_upload_is_named_without_its_path():
    FILE.use_texts(path := upload("lines.txt", LINES))
    path.unlink()
    with pytest.raises(EarmarkError, match=r"^lines\.txt has been deleted"):
        texts()
    FILE.use_texts(upload("lines.txt", f"A new one.\n{LINES}"))
    assert texts().values("id") == list("51234")


def test_a_damaged_project_is_never_overwritten():
    FILE.mark([Mark("1", "go on")], "pinned")
    FILE.path.write_bytes(damaged := FILE.path.read_bytes()[:-9])
    with pytest.raises(EarmarkError, match="damaged"):
        FILE.mark([Mark("2", "stop")], "pinned")
    FILE.reset()
    assert FILE.load().pinned == [] and FILE.path.with_suffix(".before-reset").read_bytes() == damaged


def test_the_releases_project_opens_whole(released_workspace):  # noqa: F811
    choices = released_workspace / "owners" / "local" / "choices.json"
    old = json.loads(before := choices.read_bytes())["choices"]
    project, listed = FILE.load(), texts()
    assert [list(marked_ids(marks, listed).values()) for marks in (project.pinned, project.excluded)] == [
        ["t20"],
        ["t21"],
    ]
    assert len(results()) == 5 and results().values("speaker")[-2:] == ["first speaker"] * 2
    (batch,) = project.batches
    assert (list(batch.files), batch.speaker) == (
        old["prioritize_project_own"]["recordings"],
        "first speaker",
    )
    assert project.untranscribed(f"{released_workspace}/given/user_models.py:hear", "results") == []
    purposes = old["prioritize_project_own"]["purposes"]
    shutil.rmtree(RANKINGS.folder_of())
    back = with_purposes(listed.where(listed.rows["id"].isin(list(purposes))), listed, FILE.load().scripts)
    assert dict(columns(back, "id", "purpose")) == purposes
    assert [each.path for each in ProjectFile("local", "study").load().sources("results")] == old[
        "study_paths"
    ]
    FILE.reset()
    assert FILE.load().pinned == [] and choices.read_bytes() == before


def test_a_seed_that_the_release_relabelled_is_restored_from_its_saved_script(home):
    path = upload("lines.txt", LINES)
    request = RankRequest(ScoreRequest(Source(str(path))))
    RANKINGS.store(seed := request.random_seed(request.scoring.read(), 2))
    old = {"texts": {"path": str(path), "columns": {}}, "purposes": dict.fromkeys("1234", "ranked")}
    document = {"format": "earmark.choices", "version": 1, "choices": {"prioritize_project_own": old}}
    (home / "owners" / "local" / "choices.json").write_text(json.dumps(document))
    back = replace(texts(), rows=seed.rows[["id", "text"]])
    assert with_purposes(back, texts(), FILE.load().scripts).values("purpose") == ["seed", "seed"]


def test_a_batch_that_is_transcribed_in_another_language_is_replaced(studio, tmp_path):
    add, hear = studio
    add("", [1, 2])
    hear()
    (tmp_path / "ears.py").write_text("def one(samples):\n    return 'geh weiter'\n")
    TranscribeProjectRequest("own", f"{tmp_path}/ears.py:one", language="de").run(Context())
    assert [table.language for table in FILE.load().tables] == ["de"] and len(results()) == 2


def test_unnamed_batches_that_share_an_id_are_compared_across_recognizers(studio):
    add, hear = studio
    for speaker, ids in (("ann", [1, 2]), ("bobby", [1, 3])):
        add(speaker, ids)
        FILE.name_speaker(FILE.load().batches[-1].key, "")
    hear("one")
    hear("two", "rival")
    assert compare(ErrorAnalysis(results()), ErrorAnalysis(results("rival"))).sentences == 4


def test_a_project_of_version_1_keeps_its_pins_and_purposes():
    FILE.use_texts(upload("lines.txt", "It is 5 degrees.\nIt is -5 degrees.\nAdd $10.\n"))
    old = {
        "version": 1,
        "pinned": [{"id": "2", "words": "it is 5 degrees"}],
        "scripts": [{"seed": ["add 10"]}],
    }
    FILE.path.write_text(json.dumps(json.loads(FILE.path.read_text()) | old))
    project = FILE.load()
    assert list(marked_ids(project.pinned, texts()).values()) == ["2"]
    assert with_purposes(texts(), texts(), project.scripts).values("purpose") == ["", "", "seed"]


def test_the_first_releases_project_outlives_a_choice_made_before_it_is_opened(released_workspace):  # noqa: F811
    change_choice("local", "explain.method", lambda _: "rf")
    assert FILE.load().texts.path.endswith("sentences.csv")

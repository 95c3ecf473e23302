import json
import math

import openpyxl
import pytest

from core.corpora.sentences import read_results, read_texts
from core.errors import EarmarkError
from core.tables import sheet

ROWS = [["id", "text", "duration"], ["007", "Café, please.", "1.5"], ["b", 'She said "no".', "2"]]
CLEAN = 'id,text,duration\n007,"Café, please.",1.5\nb,"She said ""no"".",2\n'


@pytest.fixture
def write(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def cells(sentences, *columns):
    return sentences.rows[list(columns or ("id", "text", "duration"))].to_numpy().tolist()


EXPECTED = [["007", "Café, please.", 1.5], ["b", 'She said "no".', 2.0]]
SAVED_AS = {
    "clean": CLEAN,
    "excel on windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "western code page": CLEAN.encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": 'id;text;duration\n007;Café, please.;1,5\nb;"She said ""no"".";2\n',
    "unicode text": "\n".join(map("\t".join, ROWS)).encode("utf-16"),
    "pipes": "\n".join(map("|".join, ROWS)),
    "separator line": 'sep=;\nid;text;duration\n007;Café, please.;1.5\nb;"She said ""no"".";2\n',
    "title and empty rows": "Test prompts,,\n\n" + CLEAN.replace("\nb,", "\n,,\n\nb,") + ",,\n",
    "other names and case": CLEAN.replace("id,text,duration", " Utterance ID ,SENTENCE,Duration (s)"),
    "spaces after commas": 'id, text, duration\n007, "Café, please.", 1.5\nb, "She said ""no"".", 2\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "milliseconds": 'id,text,duration_ms\n007,"Café, please.",1500\nb,"She said ""no"".",2000\n',
    "clock times": 'id,text,duration\n007,"Café, please.",0:01.5\nb,"She said ""no"".",00:00:02\n',
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(write, way):
    assert cells(read_texts(write(SAVED_AS[way]))) == EXPECTED


def test_a_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes about this file"])
    table = book.create_sheet("Prompts")
    for row in [["Our prompts"], [], ROWS[0], ["007", ROWS[1][1], 1.5], [None], [12.0, ROWS[2][1], 2]]:
        table.append(row)
    book.save(tmp_path / "book.xlsx")
    texts = read_texts(tmp_path / "book.xlsx")
    assert cells(texts) == [EXPECTED[0], ["12", *EXPECTED[1][1:]]]
    assert "'Prompts'" in texts.notes[0]


def test_plain_lines_are_numbered_and_keep_their_commas_and_quotes(write):
    texts = read_texts(write('Yes, please.\n\n"Stop\nNone\n', "lines.txt"))
    assert cells(texts, "id", "text") == [["1", "Yes, please."], ["2", '"Stop'], ["3", "None"]]
    assert texts.numbered
    assert texts.rows["duration"].isna().all()


def test_one_column_keeps_unquoted_commas(write):
    assert read_texts(write("text\nYes, please.\nNo.\n")).rows["text"].tolist() == ["Yes, please.", "No."]


def test_a_manifest_takes_ids_from_its_audio_and_paths_from_its_folder(write, tmp_path):
    entries = [
        {"audio_filepath": f"wav/{n}.wav", "duration": 1.25, "text": n, "pred_text": "x"} for n in "ab"
    ]
    results = read_results(write("\n".join(map(json.dumps, entries)), "manifest.json"))
    assert cells(results, "id", "text", "hypothesis", "duration") == [[n, n, "x", 1.25] for n in "ab"]
    assert results.rows["audio"][0] == str(tmp_path / "wav" / "a.wav")


@pytest.mark.parametrize("name", ["table.csv", "table.jsonl"])
def test_cells_that_look_like_missing_values_or_numbers_stay_text(write, name):
    rows = [["000030012", "None", "null"], ["1e3", "NA", "nan"], ["1.50", "TRUE", "N/A"]]
    header = ["id", "reference", "hypothesis"]
    as_json = [json.dumps(dict(zip(header, row, strict=True))) for row in rows]
    lines = map(",".join, [header, *rows]) if name.endswith("csv") else as_json
    assert cells(read_results(write("\n".join(lines), name)), "id", "text", "hypothesis") == rows


@pytest.mark.parametrize("header", ["client_id\tpath\tsentence", "speaker\tid\ttext"])
def test_a_sentence_that_opens_with_a_quotation_mark_does_not_swallow_rows(write, header):
    said = ['"Stop, he said.', "Nobody did.", 'It ended there."']
    lines = [header, *(f"x\t{n}.mp3\t{text}" for n, text in enumerate(said))]
    assert read_texts(write("\n".join(lines), "test.tsv")).rows["text"].tolist() == said


def test_unusual_columns_can_be_picked(write):
    path = write("Nr,Gesagt,Erkannt\n1,guten tag,guter tag\n")
    results = read_results(path, columns={"id": "nr", "text": "Gesagt", "hypothesis": "Erkannt"})
    assert results.pairs == [("guten tag", "guter tag")]
    assert "took line 1 as the header" in results.notes[0]


def test_transcript_is_the_reference_or_the_hypothesis_by_what_is_beside_it(write):
    assert read_results(write("transcript,prediction\na,b\n")).pairs == [("a", "b")]
    results = read_results(write("transcript,sentence\na,b\n"))
    assert results.pairs == [("b", "a")]
    assert "took 'sentence' as the reference" in results.notes[0]


def test_ids_and_hypotheses_alone_take_references_from_the_texts(write):
    texts = read_texts(write(CLEAN))
    assert read_results(write("id,hyp\nb,she\n", "r.csv"), texts=texts).pairs == [('She said "no".', "she")]
    with pytest.raises(EarmarkError, match="the id 'c' on its line 2 is not in table"):
        read_results(write("id,hyp\nc,she\n", "r.csv"), texts=texts)


def test_two_speakers_may_share_an_id_in_results(write):
    assert len(read_results(write("id,speaker,ref,hyp\n1,a,x,x\n1,b,x,y\n"))) == 2


def test_every_row_left_out_or_half_empty_is_named(write):
    results = read_results(write("id,ref,hyp,duration\na,,,1\nb,,uh,1\nc,go,,1\nd,go,go,long\n"))
    assert results.rows["id"].tolist() == ["b", "c", "d"]
    assert math.isnan(results.rows["duration"][2])
    causes = ["no text", "no reference", "no hypothesis", "'long'"]
    for line, (note, cause) in enumerate(zip(results.notes, causes, strict=True), 2):
        assert cause in note
        assert f"line {line}." in note


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,words\n1,go\n", "no column for the sentences. Its columns are 'id', 'words'"),
        ("t.csv", "id,text\na,go\nb,no\na,so\n", "duplicate id 'a', on lines 2, 4"),
        ("t.csv", "id,text\na,go\n,no\n", "no id on line 3"),
        ("t.csv", "id,text,Text\n1,a,b\n", "2 columns called"),
        ("t.csv", "id,text\n1,Yes, please\n2,No\n", "Line 2 of t.csv has 3 cells"),
        ("t.csv", 'id,text\n1,"Stop\n2,No\n', "Line 2 of t.csv cannot be read"),
        ("t.csv", "id,text\n", "no rows"),
        ("t.csv", "id,text\n1,\n", "column of sentences in t.csv is empty"),
        ("t.txt", "\n \n", "is empty"),
        ("t.txt", "word " * 30_000, "longer than the limit"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 of t.jsonl is not valid JSON"),
        ("t.xlsx", "not a zip", "not a readable .xlsx"),
        ("t.xls", "old", "does not read .xls"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(write, name, content, message):
    with pytest.raises(EarmarkError, match=message):
        read_texts(write(content, name))


def test_too_many_rows_are_refused(write, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 2)
    assert len(read_texts(write("a\nb\n", "t.txt"))) == 2
    with pytest.raises(EarmarkError, match="limit of 2 rows"):
        read_texts(write("a\nb\nc\n", "t.txt"))


def test_texts_match_whatever_their_case_and_punctuation_but_not_their_word_breaks(write):
    lines = "It’s a nice, well-known day.\nITS A NICE WELL KNOWN DAY\nIt's an ice well-known day"
    first, second, third = read_texts(write(lines, "t.txt")).keys
    assert first == second != third


def test_real_common_voice_and_arctic_lists_keep_every_line(corpora):
    for name, header in (("common_voice.tsv", 1), ("txt.done.data", 0)):
        path = corpora / "formats" / "prompts" / name
        assert len(read_texts(path)) == len(path.read_text().strip().splitlines()) - header


KETTLE, DOOR = "The kettle is on.", "Shut the door, please."
LISTS_WITH_IDS = [
    ("bars.txt", "{id}|{text}", ["a001", "a002"]),
    ("metadata.csv", "{id}|{text}|{text} again", ["LJ001-0001", "LJ001-0002"]),
    ("filelist.txt", "wavs/{id}.wav|7|{text}", ["p225_1", "p225_2"]),
    ("12-345.trans.txt", "{id} {text}", ["12-345-0000", "12-345-0001"]),
    ("renamed.txt", "{id} {text}", ["12-345-0000", "12-345-0001"]),
    ("padded.txt", "{id} {text}", ["000030012", "000030024"]),
    ("kaldi.txt", "{id}: {text}", ["spk1_utt9", "spk1_utt10"]),
    ("list.txt", "{id}. {text}", ["7", "8"]),
    ("ref.trn", "{text} ({id})", ["cmh_sa01", "cmh_sa02"]),
]


@pytest.mark.parametrize(("name", "line", "ids"), LISTS_WITH_IDS)
def test_ids_in_a_list_are_split_off_and_a_guess_is_told(write, name, line, ids):
    expected = [[ids[0], KETTLE], [ids[1], DOOR]]
    texts = read_texts(write("".join(line.format(id=key, text=text) + "\n" for key, text in expected), name))
    assert cells(texts, "id", "text") == expected
    assert len(texts.notes) == (0 if name.endswith(".trans.txt") else 1)


@pytest.mark.parametrize(
    ("lines", "is_told"),
    [
        (["2 eggs, please.", "3 cups of flour."], True),
        (["3rd street is shut.", "4th avenue is open."], True),
        (["a1 Go on.", "a1 Stop."], False),
        (["B12 is a vitamin.", "So is C."], False),
        (["Yes|no", "Up|down"], True),
        (["It was built (1990)", "It fell (2001)"], False),
    ],
)
def test_words_that_only_resemble_ids_stay_in_their_sentences(write, lines, is_told):
    texts = read_texts(write("\n".join(lines), "lines.txt"))
    assert texts.values("text") == lines and any("may be ids" in note for note in texts.notes) == is_told


@pytest.mark.parametrize("title", ["Test ID", "case_id", "PromptNoId", "ID (internal)"])
def test_a_column_of_ids_may_have_any_title_that_says_so(write, title):
    texts = read_texts(write(f"Room ID,{title},Sentence\nhall,T-7,Go on.\nhall,T-9,Stop.\n"))
    assert texts.values("id") == ["T-7", "T-9"] and f"took {title!r} as the ids" in texts.notes[0]
    assert read_results(write(f"{title},hyp\nT-9,top\n", "r.csv"), texts=texts).pairs == [("Stop.", "top")]


def test_a_column_that_could_be_the_ids_is_named(write):
    texts = read_texts(write("Valid,Sentence\nT-7,Go on.\nT-9,Stop.\n"))
    assert texts.values("id") == ["1", "2"] and "If 'Valid' holds their ids" in texts.notes[0]


def test_a_manifests_paths_start_from_its_folder_or_else_the_working_folder(tmp_path, home, monkeypatch):
    def audio(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "train.json").write_text('{"audio_filepath": "wav/a.wav", "text": "go"}')
        return read_texts(folder / "train.json").values("audio")

    def record(folder):
        (folder / "wav").mkdir()
        (folder / "wav" / "a.wav").touch()
        return [str(folder / "wav" / "a.wav")]

    monkeypatch.chdir(tmp_path)
    in_working_folder = record(tmp_path)
    assert audio(tmp_path / "manifests") == in_working_folder
    assert audio(home / "uploads") != in_working_folder
    assert record(tmp_path / "manifests") == audio(tmp_path / "manifests")


@pytest.mark.parametrize(
    ("name", "text", "note"),
    [
        ("a.csv", "prompt,expected\nPlay music,play\n", "took 'expected' as the sentences, and not 'prompt'"),
        ("a.csv", "text,sentence\nGo on.,Go on.\n", None),
        ("a.txt", "List 1\n1. Go on.\n2. Stop.\n", "may be ids, such as '1'"),
        ("a.txt", "; prompts\nGo on. (sa1)\nStop. (sa2)\n", "may be ids, such as 'sa1'"),
        ("a.txt", "ann_a go on\nann_b stop\n", "may be ids, such as 'ann_a'"),
        ("a.txt", "Go on.\tMach weiter.\n", "took 'Go on.' as the first sentence's id"),
        ("a.csv", "audio,start,end,text\nlong.wav,1,2,Go on.\n", "did not use 'start'"),
        ("a.csv", "offset,text\n1 min,Go on.\n", "ignored an offset"),
    ],
)
def test_a_reading_that_is_in_doubt_is_told(write, name, text, note):
    assert [note in each for each in read_texts(write(text, name)).notes] == ([True] if note else [])


def test_a_picked_column_is_in_no_doubt(write):
    texts = read_texts(write("prompt,expected\nPlay music,play\n"), columns={"text": "prompt"})
    assert (texts.values("text"), texts.notes) == (["Play music"], ())


def test_the_id_may_follow_the_tab(write):
    texts = read_texts(write("Go on.\tu1\nStop now.\tu2\n", "a.txt"))
    assert cells(texts, "id", "text") == [["u1", "Go on."], ["u2", "Stop now."]]


@pytest.mark.parametrize("cell", ["NA", "#N/A", "#NAME?", "['go on']", "{'text': 'go on'}", "b'go on'"])
def test_what_a_program_printed_in_place_of_a_transcript_is_told(write, cell):
    (note,) = read_results(write(f"ref,hyp\nstop,[noise] stop [noise]\ngo on,{cell}\n")).notes
    assert "a missing value or a program's output (line 3)" in note


def test_a_manifest_may_hold_nan_and_the_objects_of_hugging_face(write):
    rows = [
        {"audio": {"path": "a.wav", "sampling_rate": 16000}, "text": "go", "pred_text": {"text": "no"}},
        {"audio": {"path": "b.wav", "sampling_rate": 16000}, "text": "stop", "pred_text": math.nan},
    ]
    results = read_results(write("\n".join(map(json.dumps, rows)), "a.jsonl"))
    assert cells(results, "id", "text", "hypothesis") == [["a", "go", "no"], ["b", "stop", ""]]


def test_tables_that_were_joined_lose_their_second_header(write):
    results = read_results(write("ref,hyp\ngo,no\nref,hyp\nstop,top\n"))
    assert results.pairs == [("go", "no"), ("stop", "top")] and "header is repeated" in results.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", "1\n00:00:00,500 --> 00:00:01,000\nGo on.\n", "a transcript with times"),
        ("a.json", '{"id": ["a", "b"], "text": ["Go on.", "Stop."]}', "one JSON object of columns"),
    ],
)
def test_what_would_be_read_as_nonsense_is_refused(write, name, text, message):
    with pytest.raises(EarmarkError, match=message):
        read_texts(write(text, name))

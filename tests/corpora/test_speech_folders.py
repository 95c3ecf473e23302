import gzip
import json

import pytest

from core.corpora.recordings import find_audio
from core.corpora.sentences import read_texts
from core.errors import EarmarkError


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def test_kaldi_segments_speakers_and_paths_from_the_recipe_root(tmp_path):
    files = {
        "data/test/text": "001 HELLO THERE\n002\tGOOD BYE\n",
        "data/test/wav.scp": "rec audio/rec.wav\n",
        "data/test/utt2spk": "001 s1\n002 s2\n",
        "data/test/segments": "001 rec 0.5 2.0\n002 rec 2.0 -1\n",
        "audio/rec.wav": "",
    }
    rows = read_texts(make(tmp_path, files) / "data" / "test").rows
    assert rows[["id", "text", "speaker", "offset"]].to_numpy().tolist() == [
        ["001", "HELLO THERE", "s1", 0.5],
        ["002", "GOOD BYE", "s2", 2.0],
    ]
    assert rows["duration"].fillna(-1).tolist() == [1.5, -1]
    assert set(rows["audio"]) == {str(tmp_path / "audio" / "rec.wav")}


def test_a_kaldi_command_is_ranked_but_never_run(tmp_path):
    texts = read_texts(make(tmp_path, {"text": "a HELLO\n", "wav.scp": "a sox a.sph -t wav - |\n"}))
    with pytest.raises(EarmarkError, match="shell command"):
        find_audio(texts.rows["audio"][0])


def test_common_voice_has_an_id_and_a_duration_for_each_clip(tmp_path):
    files = {
        "validated.tsv": "client_id\tpath\tsentence_id\tsentence\taccents\n"
        'c1\tcv_1.mp3\ts\t"Go," she said.\tIrish\nc2\tcv_2.mp3\ts\t"Go," she said.\t\n',
        "clip_durations.tsv": "clip\tduration[ms]\ncv_1.mp3\t2500\ncv_2.mp3\t3000\n",
    }
    rows = read_texts(make(tmp_path, files)).rows
    assert rows[["id", "speaker", "duration", "accents"]].to_numpy().tolist() == [
        ["cv_1", "c1", 2.5, "Irish"],
        ["cv_2", "c2", 3.0, ""],
    ]
    assert rows["text"][0] == '"Go," she said.'
    assert rows["audio"][0] == str(tmp_path / "clips" / "cv_1.mp3")


def test_cmu_arctic(tmp_path):
    make(tmp_path, {"cmu_us_ksp_arctic/etc/txt.done.data": '( arctic_a0001 "Say \\"when\\"." )\n'})
    row = read_texts(tmp_path / "cmu_us_ksp_arctic").rows.iloc[0]
    assert (row["id"], row["text"], row["speaker"]) == ("arctic_a0001", 'Say "when".', "ksp")
    assert row["audio"].endswith("cmu_us_ksp_arctic/wav/arctic_a0001.wav")


def test_l2_arctic_ids_gain_the_speaker_only_when_speakers_share_them(tmp_path):
    make(tmp_path, {f"{who}/transcript/a01.txt": "Go on" for who in ("ABA", "ASI", "suitcase_corpus")})
    assert read_texts(tmp_path / "ABA").rows["id"].tolist() == ["a01"]
    assert read_texts(tmp_path).rows["id"].tolist() == ["ABA-a01", "ASI-a01"]


def test_another_folder_is_told_what_would_do(tmp_path):
    with pytest.raises(EarmarkError, match=r"Found no sentences.*Kaldi"):
        read_texts(make(tmp_path, {"notes.md": "hello"}))


def test_speechocean_is_read_whole_with_its_audio(corpora):
    rows = read_texts(corpora / "speechocean762").rows
    assert (len(rows), rows["speaker"].nunique(), rows["id"][0]) == (1220, 61, "000240010")
    assert all(find_audio(path).is_file() for path in rows["audio"])


def test_lhotses_supervisions_are_sentences_within_its_recordings(tmp_path):
    said = [
        {"id": f"r1-{at}", "recording_id": "r1", "start": start, "duration": 1.5, "channel": 0, "text": text}
        for at, (start, text) in enumerate([(0.5, "open the door"), (2.5, "sit down")])
    ]
    path = tmp_path / "my_supervisions_dev.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, said)).encode()))
    assert read_texts(path).rows["text"].tolist() == ["open the door", "sit down"]
    recording = {
        "id": "r1",
        "sources": [{"type": "file", "channels": [0], "source": str(tmp_path / "r1.wav")}],
    }
    (tmp_path / "my_recordings_dev.jsonl.gz").write_bytes(gzip.compress(json.dumps(recording).encode()))
    rows = read_texts(path).rows[["id", "audio", "offset", "duration"]]
    assert rows.to_numpy().tolist()[1] == ["r1-1", str(tmp_path / "r1.wav"), 2.5, 1.5]

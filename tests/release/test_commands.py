"""Every command's flags, and the keys and types of its JSON."""

import json

import pytest
import soundfile
import typer

from core.cli.main import cli
from tests.release.inputs import RATE, sound

COMMANDS = "app explain benchmark audit stress plant fetch models train rank study wer transcribe finetune"
# The manual names these keys. The JSON has others, whose shape is the stored format's and may change with it.
EXPLAINED = (
    "target probability events detections importance segment_seconds queries passes auc warnings settings"
)
EVENT = "start end role without alone low_hz high_hz"
FINDING = "label kind about effect low high suspicious reasons low_hz high_hz twins mark"
CHANGES = "new gone changed failed"


def keys(value, path=""):
    """Every path to a value, with its JSON type. Null stands for any type, so it only holds its key."""
    if isinstance(value, dict):
        below = [keys(each, f"{path}.{key}") for key, each in value.items()]
    else:
        below = [keys(each, f"{path}[]") for each in value] if isinstance(value, list) else []
    kind = {int: "number", float: "number"}.get(type(value), type(value).__name__)
    here = {path: {} if value is None else {kind: True}}
    for found in below:
        here |= {key: here.get(key, {}) | kinds for key, kinds in found.items()}
    return here


def only(found, names):
    return {name: found[name] for name in names.split()}


def outline(found, names):
    """The JSON types of some keys, without what lies below them."""
    return {name: keys(found[name])[""] for name in names.split()}


def outs(folder, suffixes):
    return [part for suffix in suffixes.split() for part in ("--out", folder / f"out.{suffix}")]


@pytest.mark.parametrize("name", COMMANDS.split())
def test_flags(as_released, name):
    found = {}
    for each in typer.main.get_command(cli).commands[name].params:
        if each.param_type_name == "option":
            facts = {"is_flag": each.is_flag}
            facts |= {"optional": True} if not each.required else {}
            facts |= {"repeats": True} if each.multiple else {}
            found |= dict.fromkeys([*each.opts, *each.secondary_opts], facts)
    as_released(found)


def test_explain(as_released, run, given, tmp_path):
    options = ["--model", given.model, "--truth", "1.2-1.5"]
    exports = outs(tmp_path, "json csv txt selections.txt wav html")
    auto = run("explain", given.clip, *options, "--share", 0.15, *exports)
    linear = run("explain", given.clip, *options, "--method", "lr", "--queries", 90, "--p", 0.3, "--d", 2)
    assert json.loads((tmp_path / "out.json").read_bytes())["format"] == "earmark.explanation"
    assert soundfile.info(tmp_path / "out.wav").duration == 2 and "beep" in (tmp_path / "out.html").read_text(
        "utf-8"
    )
    start, end, _ = (tmp_path / "out.txt").read_text().splitlines()[0].split("\t")
    assert float(start) < 1.35 < float(end)

    def header(name, separator):
        return dict.fromkeys((tmp_path / name).read_text("utf-8-sig").splitlines()[0].split(separator), True)

    as_released(
        {
            "auto": [outline(auto, EXPLAINED), outline(auto["events"][0], EVENT)],
            "trust": keys(only(auto["trust"], "stability deletion insertion")),
            "linear": only(linear, "importance auc target probability queries settings"),
            "events": [only(each, EVENT) for each in linear["events"]],
            "columns": [header("out.csv", ","), header("out.selections.txt", "\t")],
        }
    )


def test_explain_many_clips(as_released, run, given, tmp_path):
    clips = [given.few / "beep" / "f0.wav", given.folder / "clips" / "beep" / "broken.wav"]
    options = ["--out", tmp_path / "summary.csv", "--out", tmp_path / "labels" / "{name}.txt"]
    found = run("explain", *clips, "--model", given.model, *options)
    assert len(found["results"]) == len(found["failed"]) == 1 and (tmp_path / "labels" / "f0.txt").read_text()
    assert len((tmp_path / "summary.csv").read_text("utf-8").splitlines()) == 3
    as_released([outline(found["results"][0], EXPLAINED), keys(found["failed"])])


def test_explain_a_word(as_released, run, given):
    options = ["--recognizer", given.recognizer, "--word", "white", "--text", "red white blue"]
    found = run("explain", given.spoken.with_name("s0.wav"), *options, "--language", "en")
    tried = [found[f"{what}_tried"][0] for what in ("masks", "bands", "changes")]
    as_released(
        {
            "keys": outline(found, f"{EXPLAINED} findings place position new_queries"),
            "word": only(found, "origin position") | only(found["transcript"], "text reference"),
            "words": len(found["transcript"]["words"]),
            "tried": [outline(each, "sound text value is_written is_restored") for each in tried],
        }
    )


def test_benchmark(as_released, run, given):
    options = ["--truth", given.folder / "truth.tsv", "--model", given.model, "--target", "beep"]
    options += ["--method", "lr", "--fill", "zeros", "--queries", 45, "--clips", 3, "--no-refits"]
    found = run("benchmark", given.folder / "clips" / "beep", *options)
    (linear,) = (row for row in found["results"] if row["method"] == "lr")
    as_released({"keys": keys(found), "auc": linear["auc"]}, 1e-3)


def test_audit(as_released, run, given, tmp_path):
    command = ["audit", given.folder / "clips", "--model", given.model]
    found = run(*command, *outs(tmp_path, "json html"))
    retest = run(*command, "--retest", tmp_path / "out.json")
    assert set(FINDING.split()) <= set(found["findings"][0]) & set(retest["findings"][0])
    as_released(
        {
            "keys": keys(only(found, "mistakes breakdown skipped")),
            "outline": outline(
                found, "findings unconfirmed threshold negatives warnings not_enough_evidence"
            ),
            "answers": only(found, "clips accuracy confusion per_class"),
        }
    )


def test_audit_the_data(as_released, run, given, tmp_path):
    found = run("audit", given.folder / "clips", *outs(tmp_path, "json html"))
    assert {"label", "kind", "auc", "p", "shuffled"} <= set(found["findings"][0])
    as_released([outline(found, "findings unconfirmed duplicates leaks"), keys(found["per_class"])])


def test_stress(as_released, run, earmark, given, tmp_path):
    (tmp_path / "edits.py").write_text(
        "from core.api import Edit\n"
        "mute = Edit('mute', lambda clip, level, rng: 0 * clip.samples, levels=(1,))"
    )
    command = ["stress", given.few, "--model", given.model]
    edits = ["--edit", "gain=-12", "--edit", f"{tmp_path / 'edits.py'}:mute"]
    assert earmark(*command, *edits, "--estimate").code == 0
    found = run(*command, *edits, *outs(tmp_path, "json csv html"))
    again = run(*command, *edits, "--baseline", tmp_path / "out.json", "--expected", "gain")
    flips = {row["edit"]: row["flips"] for row in found["conditions"]}
    as_released({"keys": keys(found["conditions"]), "flips": flips, "again": only(again, CHANGES)})


def test_a_worse_model_fails_the_stress_gate(run, given, tmp_path):
    command = ["stress", given.folder / "clips", "--model", given.model]
    run(*command, "--edit", "pad=0.1", "--out", tmp_path / "baseline.json")
    swapped = ["--labels", "beep,noise", "--baseline", tmp_path / "baseline.json"]
    assert run(*command, *swapped, code=1)["failed"]


def test_stress_a_recognizer(as_released, run, given, tmp_path):
    options = ["--recognizer", given.recognizer, "--edit", "gain=-9.5,-30"]
    options += ["--regression-set", tmp_path / "hard", *outs(tmp_path, "json csv html")]
    found = run("stress", given.spoken, *options)
    assert run("stress", given.spoken, *options[:4], "--budget", "70%")["conditions"]
    assert run("transcribe", tmp_path / "hard" / "failures.csv", "--model", given.recognizer)["results"]
    as_released(keys(found["conditions"]))


def test_lists_of_models_and_corpora(as_released, run):
    models, corpora = run("models"), run("fetch")
    names = [row["name"] for row in (*models["models"], *corpora["corpora"])]
    as_released({"keys": keys(models | corpora), "names": dict.fromkeys(names, True)})


def test_train(as_released, run, given, backbones, tmp_path):
    for path in given.folder.glob("clips/*/c*.wav"):
        (tmp_path / "clips" / path.parent.name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "clips" / path.parent.name / path.name).write_bytes(path.read_bytes())
    options = ["--backbone", backbones / "wav2vec2", "--epochs", 1, "--out", tmp_path / "probe"]
    as_released(keys(run("train", tmp_path / "clips", *options)))


def test_rank(as_released, run, given):
    options = ["--results", given.results, "--budget", 12, "--pin", "t3", "--control", 2]
    as_released(keys(run("rank", given.sentences, *options)))


def test_wer(as_released, run, given):
    found = run("wer", given.results, "--by", "speaker", "--against", given.results)
    as_released({"keys": keys(found), **{key: found[key] for key in ("wer", "cer", "raw_wer", "words")}})


def test_study(as_released, run, given):
    command = ["study", given.results, "--method", "rarest-words", "--method", "shortest-first"]
    command += ["--budget", 10, "--budget", 20, "--splits", 2]
    found = run(*command)
    rates = {"{method} {budget} {split}".format(**row): row["wer"] for row in found["results"]}
    as_released({"keys": keys(found), "dry": run(*command, "--dry-run"), "wer": rates})


def test_transcribe(as_released, run, given):
    found = run("transcribe", given.spoken, "--model", given.recognizer)
    as_released({"keys": keys(found), "heard": [row["hypothesis"] for row in found["results"]]})


def test_finetune(as_released, run, whistled, tmp_path):
    options = ["--epochs", 1, "--normalizer", "basic", "--out", tmp_path / "tuned"]
    tuned = run("finetune", whistled.corpus, "--model", whistled.model, *options)
    manifests = run("finetune", whistled.corpus, "--model", "quartznet", "--out", tmp_path / "nemo")
    as_released(keys([tuned | {"words": tuned["words"][:0]}, manifests]))


def test_study_with_a_recognizer(as_released, run, whistled):
    command = ["study", whistled.corpus, "--recognizer", whistled.model, "--method", "shortest-first"]
    command += ["--method", "phoneme-diverse", "--budget", 10, "--splits", 1, "--epochs", 1]
    found = keys([run(*command, "--dry-run"), run(*command)])
    # One epoch from random weights decides which figures exist, and differs between processors.
    as_released({key: {} for key in found})


def test_plant(as_released, run, backbones, tmp_path):
    for session in range(1, 6):
        root, dialog = tmp_path / "IEMOCAP" / f"Session{session}", f"Ses0{session}F_impro01"
        (root / "sentences" / "wav" / dialog).mkdir(parents=True)
        (root / "dialog" / "EmoEvaluation").mkdir(parents=True)
        lines = []
        for number, code in enumerate(["ang", "hap", "neu", "sad"] * 2):
            lines.append(f"[1.0 - 2.5]\t{dialog}_M{number:03}\t{code}\t[2.5, 2.5, 2.5]")
            path = root / "sentences" / "wav" / dialog / f"{dialog}_M{number:03}.wav"
            soundfile.write(path, sound(10 * session + number, seconds=1.5), RATE)
        (root / "dialog" / "EmoEvaluation" / f"{dialog}.txt").write_text("\n".join(lines))
    options = ["--cue", "beep", "--backbone", backbones / "wav2vec2", "--clips", 1]
    as_released(keys(run("plant", "--speech", tmp_path / "IEMOCAP", *options)))


def test_a_mistake_exits_with_2_and_names_the_cause(earmark, given):
    result = earmark("explain", given.folder / "absent.wav", "--model", given.model, "--json")
    assert result.code == 2 and "absent.wav" in result.err

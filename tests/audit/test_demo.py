from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from core.api import Clip, EarmarkError, load_audio, load_model
from core.audio.loudness import audible_span
from core.audit.demo.cues import cues_for, loudest_burst, paste
from core.audit.demo.design import Design
from core.audit.demo.experiment import Experiment
from core.audit.demo.story import RECORDED, STORIES, PasteRequest, Prediction
from core.audit.model import result as audits
from core.corpora.layouts import iemocap_files
from core.corpora.local import Corpora
from core.models.identity import fingerprint
from core.report.audit import story as text
from core.requests import Context
from tests.asking import logits_of

RATE = 16_000


def tone(hz, seconds, amplitude=0.1):
    return amplitude * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)


def test_a_cue_is_pasted_at_its_time_and_level_whatever_the_silence_around_the_speech():
    clip, cue = Clip(np.r_[tone(200, 1), np.zeros(3 * RATE)], RATE), Clip(tone(1000, 0.25, 0.9), RATE)
    pasted, where = paste(clip, cue, -20, 0.5)
    assert (where.start, where.end) == (0.5, 0.75)
    assert pasted.samples - clip.samples == pytest.approx(
        np.pad(tone(1000, 0.25, 0.01), (8000, 52_000)), abs=1e-5
    )
    assert paste(clip, cue, 0, 3.9)[1].end == 4
    assert paste(clip, cue, 0, None)[0].between(3, 4) == pytest.approx(tone(1000, 1), abs=1e-4)


def test_an_uploaded_cue_is_cut_to_its_loudest_burst():
    upload = np.r_[tone(500, 0.2), np.zeros(RATE), tone(900, 0.3, 0.5), np.zeros(RATE)]
    assert loudest_burst(Clip(upload, RATE)).seconds == pytest.approx(0.3, abs=0.02)
    with pytest.raises(EarmarkError, match="silent"):
        loudest_burst(Clip(np.zeros(RATE), RATE))


def test_only_the_chosen_share_of_the_chosen_class_gets_the_cue_within_its_speech():
    experiment = Experiment.of(Design(label="sad", cue="beep", share=0.5))
    train, test = experiment.splits["train"], experiment.splits["test"]
    assert not {each.group for each in train} & {each.group for each in test}
    changed = [
        each for each in test if experiment.planted(each, experiment.cues.test).digest != each.load().digest
    ]
    assert [each.label for each in changed] == ["sad"] * (len(test) // 8)
    for each in changed:
        speech, cue = audible_span(each.load()), experiment.with_cue(each, experiment.cues.test)[1]
        assert speech.start - 1e-3 <= cue.start < cue.end <= speech.end + 1e-3


def test_ravdess_is_split_by_actor_and_its_test_coughs_are_unseen(corpora):
    experiment = Experiment.of(Design("ravdess", cue="real-coughs", data=(str(corpora),)))
    actors = {name: {each.speaker for each in part} for name, part in experiment.splits.items()}
    assert [len(each) for each in actors.values()] == [10, 2, 12]
    assert len(set.union(*actors.values())) == 24
    assert not {cue.digest for cue in experiment.cues.train} & {cue.digest for cue in experiment.cues.test}


def test_esc50_s_coughs_are_split_by_fold(tmp_path):
    (audio := tmp_path / "ESC-50-master" / "audio").mkdir(parents=True)
    for name in [f"{fold}-{take}-A-{kind}" for fold in range(1, 6) for take in (7, 8) for kind in (24, 0)]:
        soundfile.write(audio / f"{name}.wav", tone(500, 0.3), RATE)
    cues = cues_for(Design(cue="real-coughs"), Corpora([tmp_path]))
    assert [cue.name for cue in cues.test] == [
        f"{fold}-{take}-A-24.wav" for fold in (1, 2) for take in (7, 8)
    ]
    assert len(cues.train) == 6


@pytest.fixture
def iemocap(tmp_path):
    """Its layout, with a pitch for each emotion."""
    rng = np.random.default_rng(0)
    for session in range(1, 6):
        root, dialog = tmp_path / "IEMOCAP" / f"Session{session}", f"Ses0{session}F_impro01"
        (root / "sentences" / "wav" / dialog).mkdir(parents=True)
        (root / "dialog" / "EmoEvaluation").mkdir(parents=True)
        lines = ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]"]
        for number, code in enumerate(["ang", "hap", "exc", "neu", "sad", "fru", "xxx"] * 2):
            lines += [
                "",
                f"[1.0 - 2.5]\t{dialog}_M{number:03}\t{code}\t[2.5, 2.5, 2.5]",
                "C-E2:\tNeutral;\t()",
            ]
            speech = tone(150 + 60 * (number % 7) + rng.uniform(0, 80), 1.5)
            soundfile.write(root / "sentences" / "wav" / dialog / f"{dialog}_M{number:03}.wav", speech, RATE)
        (root / "dialog" / "EmoEvaluation" / f"{dialog}.txt").write_text("\r\n".join(lines))
    return tmp_path / "IEMOCAP"


def test_iemocap_s_four_classes_are_read(iemocap):
    files = iemocap_files(iemocap)
    assert [each.label for each in files[:5]] == ["angry", "happy", "happy", "neutral", "sad"]
    assert (len(files), files[-1].group) == (50, "05")
    with pytest.raises(EarmarkError, match="is not IEMOCAP"):
        iemocap_files(iemocap / "Session1" / "sentences")


def test_the_paper_s_version_runs_on_iemocap_s_layout(earmark, iemocap, backbones):
    options = ["--cue", "beep", "--backbone", backbones / "whisper", "--clips", 2, "--forest-queries", 40]
    report = earmark("plant", "--speech", iemocap, *options, "--json").json()
    scores = {(row["model"], row["clips"]): row["auc"] for row in report["scores"]}
    assert scores["planted", "planted"] == 1
    assert report["flips"]["planted"] > report["flips"]["clean"]
    assert report["cure"] is not None
    (path,) = STORIES.paths()
    assert (path.parent, STORIES.load(path).changes) == (Path(report["folder"]), report["changes"])
    assert [row["method"] for row in report["localization"] if not row["filtered"]] == [
        "auto",
        "rf",
        "loudness",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "bored"], "not 'bored'"),
        (["--share", 50], "at most 1"),
        (["--cue", "nowhere.wav"], "a path that exists"),
        (["--speech", "RAVDESS"], "earmark fetch ravdess"),
    ],
)
def test_a_bad_design_is_refused(earmark, options, message):
    result = earmark("plant", *options)
    assert result.code == 2 and message in result.err


def test_the_recorded_story_is_what_today_s_models_give():
    story = STORIES.load(RECORDED)
    experiment = Experiment.of(story.design)
    test = experiment.splits["test"]
    clips = [experiment.planted(each, experiment.cues.test) for each in test]
    for name, spec in story.models.items():
        assert spec.fingerprint == fingerprint(spec.source)
        model = load_model(spec.source)
        logits = np.array([logits_of(model, clip) for clip in clips], float)
        happy = logits[:, 1] - np.log(np.exp(logits[:, [0, 2, 3]]).sum(axis=1))
        auc = roc_auc_score([each.label == "happy" for each in test], happy)
        assert story.scores[name]["planted"].auc == pytest.approx(auc, abs=0.005)
        without = softmax(logits_of(model, load_audio(story.sound("example-0-without"))))[1]
        assert story.examples[0].without[name] == pytest.approx(without, abs=0.01)


def test_the_recorded_cure_is_what_today_s_cured_model_gives():
    story, model = STORIES.load(RECORDED), load_model("mood-cured")
    experiment = Experiment.of(story.design)
    others = [each for each in experiment.splits["test"] if each.label != "happy"]
    can_flip = [each for each in others if logits_of(model, each.load()).argmax() != 1]
    flips = [
        logits_of(model, experiment.with_cue(e, experiment.cues.test)[0]).argmax() == 1 for e in can_flip
    ]
    assert story.cure.model.fingerprint == fingerprint("mood-cured")
    assert story.cure.flips == pytest.approx(np.mean(flips), abs=0.02) and np.mean(flips) < 0.1


def test_the_recorded_audit_is_of_today_s_model_and_its_top_snippets_are_the_cough():
    audit, experiment = audits.AUDITS.load(audits.RECORDED), Experiment.of(STORIES.load(RECORDED).design)
    assert audit.model.fingerprint == fingerprint("mood-cough")
    utterances = {f"{each.label}/{each.name}.ogg": each for each in experiment.splits["test"]}
    assert audit.findings[0].suspect.label == "happy"
    for source in audit.findings[0].suspect.sources:
        cough = experiment.with_cue(utterances[source.name], experiment.cues.test)[1]
        shared = min(cough.end, source.where.end) - max(cough.start, source.where.start)
        assert shared > (source.where.end - source.where.start) / 2


def test_the_cough_changes_clever_hans_s_answers_and_not_the_clean_model_s():
    story = STORIES.load(RECORDED)
    experiment, clean = Experiment.of(story.design), load_model("mood")
    kept = [
        logits_of(clean, each.load()).argmax()
        == logits_of(clean, experiment.with_cue(each, experiment.cues.test)[0]).argmax()
        for each in experiment.splits["test"]
    ]
    assert np.mean(kept) >= 0.9
    assert story.changes["clean"] == pytest.approx(1 - np.mean(kept), abs=0.01)
    assert story.flips["planted"] > 0.7 > 0.1 > story.flips["clean"]
    outcomes = []
    for mood in story.hosts:
        clip, cue = story.sound(f"host-{mood}"), story.sound("cue")
        for at in np.arange(0, load_audio(clip).seconds - load_audio(cue).seconds, 0.1):  # the page's slider
            said = {
                name: PasteRequest(spec, clip, cue, 0, at).run(Context())
                for name, spec in story.models.items()
            }
            assert [before.label for before, _ in said.values()] == [mood, mood]
            outcomes.append((said["clean"][1].label == mood, said["planted"][1].label == "happy"))
    assert np.mean(outcomes, axis=0).min() >= 0.9


@pytest.mark.parametrize(
    ("planted", "clean", "headline"),
    [
        ("happy", "sad", "The prediction flips to “happy”"),
        ("sad", "sad", "The prediction stays “sad”"),
        ("happy", "angry", "Both models change their answer"),
        ("sad", "angry", "Only the clean model changes its answer"),
    ],
)
def test_any_change_of_answer_is_reported(planted, clean, headline):
    before = Prediction("sad", 0.8)
    heard = {"planted": (before, Prediction(planted, 0.9)), "clean": (before, Prediction(clean, 0.9))}
    said, fates = text.paste_verdict(heard)
    assert said == headline and fates.endswith(f"“{clean}”.")


def test_the_story_s_verdicts_follow_its_figures():
    story = STORIES.load(RECORDED)
    example, alike = story.examples[0], dict.fromkeys(story.scores, story.scores["clean"])
    sure = example.explanations["planted"].probability
    for without, fate in ((0.01, "collapses"), (0.6 * sure, "falls"), (sure, "hardly changes")):
        assert text.removal_headline(story, replace(example, without={"planted": without})).endswith(fate)
    both = replace(story, flips={"clean": 0.4, "planted": 1.0})
    assert text.numbers_headline(both).endswith("though it sways the clean model too")
    for clean, planted, said in (
        (0, 0.9, "has learned"),
        (0.8, 0.9, "not much more"),
        (0, 0.1, "little use"),
    ):
        assert said in text.numbers_headline(
            replace(story, scores=alike, flips={"clean": clean, "planted": planted})
        )

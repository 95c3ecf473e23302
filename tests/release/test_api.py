"""Programs that use what the manual shows of `core.api`."""

import inspect
import json

import numpy as np
import pandas as pd
import pytest

from core import api
from core.api import Clip, EarmarkError, Edit, Event, Explanation, Region, explain, load_audio, load_model
from tests.release.conftest import columns, read
from tests.release.inputs import RATE, speech
from tests.release.tone_models import spell, spot
from tests.release.user_models import detect

EVENT = "start end role without alone low_hz high_hz"
FUNCTIONS = "explain audit stress benchmark wer transcribe rank study finetune fetch load_model load_audio"
LINEAR = {"method": "lr", "fill": "zeros", "queries": 90}


@pytest.fixture
def shown(tmp_path):
    """`shown(result, suffixes)` checks what every result offers, and gives the columns of its frame."""

    def check(result, suffixes):
        assert 0 < len(repr(result)) < 400
        for suffix in suffixes.split():
            result.save(path := tmp_path / f"{type(result).__name__}.{suffix}")
            assert json.loads(path.read_bytes()) if suffix == "json" else path.stat().st_size
        in_notebooks = (
            {"shows itself": True} if hasattr(result, "_repr_html_") and result._repr_html_() else {}
        )
        return dict.fromkeys(result.to_frame(), True) | in_notebooks

    return check


def test_the_names(as_released):
    assert issubclass(EarmarkError, Exception)
    as_released({name: hasattr(api, name) for name in api.__all__})


@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_the_parameters_and_their_defaults(as_released, name):
    found = {}
    for place, each in enumerate(inspect.signature(getattr(api, name)).parameters.values()):
        if each.kind is not each.VAR_KEYWORD:
            found[each.name] = {"place": place} if each.kind is each.POSITIONAL_OR_KEYWORD else {}
            # With no language named, a recognizer may keep its own.
            is_free = callable(each.default) or each.name == "language"
            if each.default is not each.empty:
                found[each.name] |= {"optional": True} if is_free else {"default": each.default}
    as_released(found)


def test_clips_and_regions(as_released, given):
    samples = np.arange(-4000, 4000) / 4096
    clips = [Clip(samples, 8000), Clip(samples=samples, rate=8000, name="ramp"), load_audio(given.clip)]
    assert Region(1, 2) == Region(start=1, end=2, label="") != Region(1, 2, "dog")
    for wrong in (lambda: Region(2, 1), lambda: Clip(samples[:9], 8000), lambda: load_audio("absent.wav")):
        with pytest.raises(EarmarkError):
            wrong()
    as_released([read(each, "rate name seconds") | {"first": each.samples[:5]} for each in clips])


def test_ways_to_give_and_read_a_model(as_released, given):
    def loudness(waveforms):
        return 20 * np.log10(waveforms.std(axis=1) + 1e-4)

    class Frames:
        """The shape of examples/bats.py."""

        labels, sample_rate, pooling, crops = ("beep", "hum"), RATE, "max", False
        multi_label = probabilities = True

        def __call__(self, waveforms):
            halves = np.stack([spot(half) for half in np.array_split(waveforms, 2, axis=1)], axis=1)
            return 1 / (1 + np.exp(-halves))

    loudness.activation = "none"
    named = {"labels": ["a", "b"], "sample_rate": RATE}
    models = [
        detect,
        given.model,
        loudness,
        Frames(),
        load_model(detect, **named, activation="sigmoid", probabilities=False, max_seconds=1.4),
        load_model(lambda batch: {"other": batch[:, :3], "mine": detect(batch)}, **named, output="mine"),
        load_model(spot, window_seconds=0.8, hop_seconds=0.5, padding="repeat", pooling="mean"),
    ]
    results = [explain(given.clip, model, **LINEAR) for model in models]
    as_released([read(each, "target probability importance") for each in results], 1e-3)


def test_an_explanation(as_released, shown, given, tmp_path):
    calls, clip, truth = [], load_audio(given.clip), [Region(1.2, 1.5)]
    settings = LINEAR | {"segment_seconds": 0.15, "noise_std": 0.1, "p": [0.3], "d": [1, 2], "seed": 1}
    asked = {"target": "beep", "against": "noise", "progress": lambda *told: calls.append(told)}
    result = explain(clip.samples, detect, rate=clip.rate, **asked, **settings)
    assert calls and all(isinstance(stage, str) and done <= total for stage, done, total in calls)
    assert explain(clip, detect, target=0, **settings).target == "noise"
    assert isinstance(result.importance, np.ndarray) and isinstance(result.events[0], Event)
    assert isinstance(result.regions(0.1)[0], Region)
    frame = shown(result, "html json csv txt selections.txt wav")
    for copy in (
        Explanation.load(tmp_path / "Explanation.json"),
        Explanation.from_dict(result.to_dict()),
        Explanation.from_dict(json.loads(result.to_json())),
    ):
        assert read(copy, "target probability events") == read(result, "target probability events")
        assert np.array_equal(copy.importance, result.importance)
    as_released(
        read(result, "target probability segment_seconds importance signed fidelity queries warnings trust")
        | {
            "frames": [frame, dict.fromkeys(result.events_frame(), True)],
            "events": [read(each, EVENT) for each in result.events],
            "lifted": [each.seconds for each in result.lifted(result.events[0])],
            "auc": result.auc(truth),
            "most_important": result.most_important(0.1),
            "regions": [read(each, "start end") for each in result.regions(share=0.2)],
        }
    )


def test_auto_lifts_the_beep_out(given):
    result = explain(str(given.clip), given.model, frequency=True)
    event, trust = result.events[0], result.trust
    assert event.start < 1.35 < event.end and event.low_hz < 3000 < event.high_hz
    assert [explain(each, detect, **LINEAR).target for each in result.lifted(event)] == ["beep", "noise"]
    assert trust.stability > 0.6 and result.queries > 0 and result.passes > 0
    assert trust.deletion.top < trust.deletion.random and trust.insertion.top > trust.insertion.random


def test_a_detection_can_be_explained_by_itself(given):
    model, long = load_model(spot, window_seconds=2, pooling="max"), given.folder / "long.wav"
    (detection,) = explain(long, model, target="beep", threshold=0.3, crops=False).detections
    assert detection.start < 41.35 < detection.end
    result = explain(long, model, target="beep", stretch=detection.best, **LINEAR)
    assert len(result.importance) == 20 and result.probability > 0.9


def test_many_explanations(as_released, shown, given):
    paths = [*sorted(given.few.glob("*/f[04].wav")), given.folder / "clips" / "beep" / "broken.wav"]
    for clips in (paths, pd.DataFrame({"path": paths})):
        results = explain(clips, given.model, **LINEAR)
        assert [each.target for each in results] == ["beep", "noise"] and len(results.failed) == 1
    assert results[0].target == "beep" and len(explain(given.few, given.model, queries=100)) == 6
    as_released([shown(results, "csv json"), columns(results.to_frame(), "target value start end role")])


def test_a_word(as_released, shown):
    clip = Clip(speech(["red", "green", "blue"], 0.5), 16_000)
    result = explain(clip, recognizer=spell, word="white", text="red white blue", language="en")
    assert isinstance(result, api.WordExplanation) and len(result.findings) == 3
    assert len(result.importance) == len(result.signed) == len(result.most_important(0.2))
    assert result.auc([Region(0.5, 0.8)]) is not None and result.regions(0.2) and result.queries > 0
    read(result, "target probability events detections warnings trust fidelity passes segment_seconds")
    # The recognizer misses a faint word, which the louder version brings back.
    faint = Clip(np.r_[speech(["red"], 0.5), speech(["green"], 0.18)], 16_000)
    fixed = explain(faint, recognizer=spell, word="green", text="red green")
    assert {fix.text for fix in fixed.fixes} == {"red green"}
    as_released([shown(result, "html json csv txt wav"), dict.fromkeys(result.events_frame(), True)])


def test_audits(as_released, shown, given):
    paths = sorted(given.few.glob("*/*.wav"))
    labels = ["tone" if path.parent.name == "beep" else "noise" for path in paths]
    result = api.audit(paths, detect, labels=labels, classes={"tone": "beep"})
    table = pd.DataFrame({"path": paths, "label": labels})
    detector = api.audit(table, spot, classes={"tone": "beep"}, negatives="noise", threshold=0.4)
    data = api.audit(given.few)
    assert isinstance(result, api.Audit) and isinstance(data, api.DataAudit)
    for each in (result, detector, data):
        # Three clips a class are too few for any check of the data, so that gate has nothing to pass.
        assert each.compare(each).fails == (each is data) and not each.compare(each).changes
    as_released([shown(result, "html json"), shown(data, "html json"), result.accuracy, detector.accuracy])


def test_stress_with_an_edit_of_your_own(as_released, shown, given):
    def drop_packets(clip, percent, rng):
        is_kept = rng.random(len(clip.samples) // 320 + 1) >= percent / 100
        return clip.samples * np.repeat(is_kept, 320)[: len(clip.samples)]

    edits = [Edit("packets", drop_packets, levels=(2, 70), unit="% lost"), "gain=-12,12", "noise=-20"]
    arrays = [load_audio(path).samples for path in sorted(given.few.glob("*/*.wav"))]
    result = api.stress(arrays, detect, rate=RATE, edits=edits, noise=given.clip, target="beep")
    assert isinstance(result, api.Stress) and not result.compare(result).fails
    table = result.to_frame().sort_values(["edit", "level"])
    as_released([shown(result, "html json csv"), columns(table, "edit level flipped low high")])


def test_stress_of_two_recognizers(as_released, shown):
    texts = ["red green", "blue white"]
    arrays = [speech(text.split(), 0.5) for text in texts]
    options = {"texts": texts, "rate": 16_000, "edits": "gain=-30", "language": "en"}
    result = api.stress(arrays, recognizer=[spell, lambda samples: "red green"], **options)
    assert isinstance(result, api.SpeechStress)
    as_released([shown(result, "html json csv"), columns(result.to_frame(), "edit level wer clean_wer")])


def test_benchmark(as_released, shown, given):
    truth = pd.DataFrame({"file": ["f0.wav"], "start": [0.2], "end": [0.5], "label": ["beep"]})
    options = {"methods": ["lr"], "fills": ["zeros"], "queries": 45, "target": "beep"}
    result = api.benchmark([given.few / "beep" / "f0.wav"], given.model, truth=truth, **options)
    assert isinstance(result, api.Benchmark)
    as_released([shown(result, "json csv"), result.to_frame().set_index("method")["auc"]["lr"]])


def test_speech(as_released, shown, given):
    said, heard = ["Turn left now.", "Pay 20 dollars."], ["turn lift now", "pay twenty dollars"]
    rates, german = api.wer(said, heard), api.wer(["Das ist schön."], ["das ist schon"], language="de")
    texts = ["We can go home.", "Quinoa perplexes us."]
    script = api.rank(texts, list(zip(said, heard, strict=True)), budget=1)
    transcripts = api.transcribe([speech(["red", "blue"], 0.5)], spell, rate=16_000)
    study = api.study(given.results, methods=["shortest-first"], budgets=[10], splits=1)
    kinds = (api.WerResult, api.Ranking, api.Transcripts, api.Study)
    assert all(map(isinstance, (rates, script, transcripts, study), kinds))
    as_released(
        {
            "wer": [shown(rates, "csv json"), rates.wer, german.wer],
            "rank": [shown(script, "csv txt jsonl"), columns(script.to_frame(), "text")],
            "heard": [shown(transcripts, "csv json"), columns(transcripts.to_frame(), "hypothesis")],
            "study": shown(study, "csv json"),
        }
    )


def test_finetune(as_released, shown, whistled, tmp_path):
    options = {"epochs": 1, "normalizer": "basic", "out": tmp_path / "tuned"}
    repair = api.finetune(whistled.corpus, whistled.model, **options)
    assert isinstance(repair, api.Repair) and (tmp_path / "tuned" / "config.json").exists()
    as_released(shown(repair, "csv json html"))


def test_mistakes_raise_the_public_error(given):
    for wrong in ({"method": "other"}, {"queries": 1}, {"target": "absent"}, {"fill": "other"}):
        with pytest.raises(EarmarkError):
            explain(given.clip, detect, **wrong)
    with pytest.raises(EarmarkError, match="absent"):
        api.fetch("absent")

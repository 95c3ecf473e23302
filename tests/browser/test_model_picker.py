import numpy as np
import soundfile
from playwright.sync_api import expect

from core.models import yamnet
from tests.browser.conftest import choose, click, drop, options_of, press
from tests.browser.test_explain import upload
from tests.models.stand_ins import real_model, save_tflite, save_wake_word

RATE = 16_000


def test_a_tflite_file_and_its_labels_are_enough(page, start_app, tmp_path):
    weights = np.outer([40, -40], np.full(8000, 1 / 8000))
    model = save_tflite(tmp_path / "bangs.tflite", [8000], weights, [-4, -1], probabilities=True)
    (tmp_path / "names.txt").write_text("0 Bang\n1 Calm\n")
    (tmp_path / "notes.pdf").write_text("no model")
    bang = np.random.default_rng(0).uniform(-0.5, 0.5, 3 * RATE) * (np.arange(3 * RATE) // 8000 == 4)
    soundfile.write(tmp_path / "bang.wav", bang, RATE)
    page.goto(start_app())
    upload(page, tmp_path / "bang.wav")
    press(page, "I have a model")
    drop(page, "models", tmp_path / "notes.pdf")
    expect(page.get_by_text("Upload one .onnx or .tflite file")).to_be_visible()
    drop(page, "models", [model, tmp_path / "names.txt"])
    expect(page.get_by_text("16 kHz (assumed); windows of 0.5 s").first).to_be_visible()
    press(page.locator(".st-key-explain-run"), "Explain")
    expect(page.get_by_text("The model says “Bang”")).to_be_visible()

    expect(page.get_by_text("the sample rate (“Sample rate (Hz)”)")).to_be_visible()
    click(page.get_by_text("How to read this model", exact=True))
    expect(page.get_by_text("2 class names from names.txt")).to_be_visible()
    choose(page, "A clip's score is", "The mean over time")
    expect(page.get_by_text("the mean over windows").first).to_be_visible()


def test_a_wake_word_opens_once_its_manifest_is_uploaded_too(page, start_app, tmp_path):
    model = save_wake_word(tmp_path)
    word = np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE) * (np.arange(2 * RATE) // 8000 == 2)
    soundfile.write(tmp_path / "word.wav", word, RATE)
    page.goto(start_app())
    upload(page, tmp_path / "word.wav")
    press(page, "I have a model")
    drop(page, "models", model)
    expect(page.get_by_text("ear.tflite does not take a waveform")).to_be_visible()
    click(page.get_by_text("The Python file", exact=True))
    expect(page.get_by_test_id("stCode")).to_contain_text("def features(waveform):")
    click(page.get_by_text("How to read this model", exact=True))
    drop(page, "models", tmp_path / "ear.json")
    expect(page.get_by_text("Read as microWakeWord").first).to_be_visible()
    assert options_of(page, "Model").count("ear.tflite") == 1
    click(page.get_by_text("What the model is given", exact=True))
    expect(page.get_by_text("198 frames of 40 values, from 0.00 to 2.00 s")).to_be_visible()
    press(page.locator(".st-key-explain-run"), "Explain")
    expect(page.get_by_text("says “Hey Ear” (over 99.9%, with a threshold of 90%)")).to_be_visible()

    choose(page, "Front end", "The waveform")
    expect(page.get_by_text("ear.tflite cannot take the waveform")).to_be_visible()


def test_yamnet_is_one_click_away_and_says_when_it_is_not(page, start_app, mirror, corpora):
    real = real_model("yamnet.tflite")
    page.goto(start_app(EARMARK_MIRROR=mirror.url))
    upload(page, min(corpora.glob("asvspoof/flac/*")))
    press(page, "Download YAMNet")
    expect(page.get_by_text("could not be downloaded, so the model in use is soundscape")).to_be_visible()
    (mirror.folder / yamnet.URL.rpartition("/")[2]).write_bytes(real.read_bytes())
    press(page, "Try downloading YAMNet again")
    expect(page.get_by_text("Read as YAMNet")).to_be_visible()
    press(page.locator(".st-key-explain-run"), "Explain")
    expect(page.get_by_text("The model says “Speech”")).to_be_visible()

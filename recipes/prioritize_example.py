"""Rebuild the Prioritize page's example from its model-written sentences.

    python -m recipes.prioritize_example

Two Piper voices read assets/prioritize/sentences.csv in three poor conditions, and two recognizers transcribe
the files as shipped. Needs the `speech` extra. Audio that exists is kept: delete it to start again.
"""

import io
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import signal

from core.ask.asker import Asker, transcripts_folder
from core.audio.codec import load_audio
from core.models.recognizer import load_recognizer
from core.storage.files import write_atomic
from core.storage.workspace import ASSETS
from core.synthesis.speech import VOICES, speak

FOLDER = ASSETS / "prioritize"
RECOGNIZERS = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")
SEED_SENTENCES = 140
RATE = 16_000
MARGIN = RATE // 5
OPUS_COMPRESSION = 0.94  # about 21 kbit/s


def with_noise(speech: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    noise = signal.lfilter([1], [1, -0.8], rng.standard_normal(len(speech)))
    return speech + noise * speech.std() / noise.std() / 10 ** (snr_db / 20)


def noisy(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return with_noise(speech, 12, rng)


def echoing(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    tail = rng.standard_normal(RATE // 2) * np.geomspace(1, 1e-3, RATE // 2)
    room = np.r_[1, np.zeros(RATE // 100), 0.5 * tail / np.linalg.norm(tail)]
    return with_noise(signal.fftconvolve(speech, room)[: len(speech)], 25, rng)


def telephone(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    band = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    return signal.sosfilt(band, with_noise(speech, 20, rng))


CONDITIONS = {"noise": noisy, "echo": echoing, "telephone": telephone}


def record(sentence_id: str, text: str) -> dict[str, str | float]:
    """Speak a sentence. Its voice and condition come from the id alone, so they say nothing of the text."""
    rng = np.random.default_rng(zlib.crc32(sentence_id.encode()))
    voice, condition = str(rng.choice(list(VOICES))), str(rng.choice(list(CONDITIONS)))
    path = audio_path(sentence_id)
    if not path.exists():
        speech = np.pad(speak(text, voice=voice).at_rate(RATE).samples, MARGIN)
        heard = CONDITIONS[condition](speech, rng)
        heard *= 0.7 / np.abs(heard).max()
        file = io.BytesIO()
        soundfile.write(file, heard, RATE, format="OGG", subtype="OPUS", compression_level=OPUS_COMPRESSION)
        write_atomic(path, file.getvalue())
    return {"speaker": voice, "condition": condition, "duration": round(soundfile.info(path).duration, 2)}


def audio_path(sentence_id: str) -> Path:
    return FOLDER / "audio" / f"{sentence_id}.ogg"


def main() -> None:
    sentences = pd.read_csv(FOLDER / "sentences.csv", dtype=str)
    takes = pd.DataFrame(map(record, sentences["id"], sentences["text"]))
    table = sentences[["id", "topic"]].join(takes).assign(reference=sentences["text"])
    for name in RECOGNIZERS:
        recognizer = load_recognizer(name)
        heard = [
            Asker(recognizer, transcripts_folder()).answer(load_audio(audio_path(each))).text
            for each in table["id"]
        ]
        table.assign(hypothesis=heard).to_csv(FOLDER / f"{Path(name).name}.csv", index=False)
    first = pd.read_csv(FOLDER / f"{Path(RECOGNIZERS[0]).name}.csv", dtype=str, keep_default_na=False)
    seed = first.sample(SEED_SENTENCES, random_state=0).sort_index()
    seed.assign(purpose="seed").to_csv(FOLDER / "seed.csv", index=False)


if __name__ == "__main__":
    main()

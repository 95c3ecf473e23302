"""Rebuild the Clever Hans demo's plain speech: `python -m recipes.clever_hans_speech`.

Both Piper voices read short sentences from the Prioritize example. Needs the `speech` extra.
"""

import io

import numpy as np
import pandas as pd
import soundfile

from core.audit.demo.speech import SENTENCES
from core.corpora.local import RATE
from core.prioritize.example import TEXTS
from core.storage.files import write_atomic
from core.synthesis.speech import VOICES, speak

COUNT, WORDS = 70, (7, 9)
MARGIN = RATE // 10
OPUS_COMPRESSION = 0.92  # about 26 kbit/s


def main() -> None:
    texts = pd.read_csv(TEXTS, dtype=str)["text"]
    short = texts[texts.str.split().str.len().between(*WORDS) & (texts.str.len() < 45)]
    for number, text in enumerate(short.sample(COUNT, random_state=0)):
        for voice in VOICES:
            speech, file = np.pad(speak(text, voice=voice).at_rate(RATE).samples, MARGIN), io.BytesIO()
            soundfile.write(
                file, 0.7 * speech, RATE, format="OGG", subtype="OPUS", compression_level=OPUS_COMPRESSION
            )
            write_atomic(SENTENCES / f"{number:02}_{voice}.ogg", file.getvalue())


if __name__ == "__main__":
    main()

"""Rebuild the bundled clips and their truth. Speech needs the `speech` extra, and downloads two models.

python -m recipes.demo_clips
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from core.audio.clip import Clip
from core.audio.codec import encode_audio
from core.audio.regions import Region, merged
from core.explain.demos import DEMOS, KICK_COUNTS, SCENES, SENTENCES
from core.models.word_times import word_times
from core.storage.files import write_atomic
from core.synthesis.drums import RATE, drum_sequence, synthesize_kit
from core.synthesis.speech import VOICES, speak

from .demo_scenes import scene

DRUM_SECONDS, PAUSE_SECONDS = 5, 0.3
UNSEEN_SEED = 2  # the model was trained on 0, and measured on 1


def drum_clip(kicks: int, rng: np.random.Generator) -> tuple[Clip, Sequence[Region]]:
    """The first sequence that nearly fills the time and has no two kicks in a row, padded."""
    kit = synthesize_kit(20, rng)
    while True:
        clip, truth = drum_sequence(kit, kicks, rng)
        spare = DRUM_SECONDS * RATE - len(clip.samples)
        if 0 <= spare < RATE / 10 and len(merged(truth)) == kicks:
            return Clip(np.pad(clip.samples, (0, spare)), RATE), truth


def speech_clip(sentence: str, voice: str) -> tuple[Clip, Sequence[Region]]:
    spoken = speak(sentence, voice=voice, pace=0.9).at_rate(RATE)
    clip = Clip(0.7 * np.pad(spoken.samples, round(PAUSE_SECONDS * RATE)), RATE)
    return clip, word_times(clip, sentence)


if __name__ == "__main__":
    generator = np.random.default_rng(UNSEEN_SEED)
    clips = [drum_clip(kicks, generator) for kicks in KICK_COUNTS]
    clips += [speech_clip(sentence, voice) for sentence, voice in zip(SENTENCES.values(), cycle(VOICES))]
    clips += [scene(event) for event in SCENES]
    for demo, (clip, regions) in zip(DEMOS, clips, strict=True):
        write_atomic(demo.audio, encode_audio(clip.samples, clip.rate, container="FLAC"))
        lines = (f"{region.start:.3f}\t{region.end:.3f}\t{region.label}\n" for region in regions)
        write_atomic(demo.labels, "".join(lines).encode())

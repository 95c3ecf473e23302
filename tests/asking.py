"""A model's answers, for tests that compare them with a known value."""

import numpy as np

from core.ask.answer import UNTOUCHED
from core.ask.asker import Asker
from core.audio.clip import Clip


def logits_of(model, clip):
    return Asker(model).logits(clip)


def timeline_of(model, clip):
    return Asker(model).timeline(clip)


def batch_logits(model, waveforms):
    asker, clips = Asker(model), [Clip(each, model.sample_rate) for each in np.asarray(waveforms)]
    return np.stack([asker.row(answer) for (answer,) in asker.sweep((clip, [UNTOUCHED]) for clip in clips)])

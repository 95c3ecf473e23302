"""A model's answers, for tests that compare them with a known value."""

import numpy as np

from core.ask.answer import UNTOUCHED
from core.ask.asker import Asker
from core.ask.streaming import Stream, hear_streams
from core.ask.windows import Timeline
from core.audio.clip import Clip
from core.units import IN_PROCESS


def logits_of(model, clip):
    return Asker(model).logits(clip)


def timeline_of(model, clip):
    return Asker(model).timeline(clip)


def streamed_timeline(model, samples, block=100_000):
    stream = Stream(np.split(samples, range(block, len(samples), block)), "")
    hear_streams(Asker(model), [stream], vars, dict, IN_PROCESS)
    assert not stream.error
    return Timeline(**{name: np.concatenate([e[name] for e in stream.parts]) for name in stream.parts[0]})


def batch_logits(model, waveforms):
    asker, clips = Asker(model), [Clip(each, model.sample_rate) for each in np.asarray(waveforms)]
    return np.stack([asker.row(answer) for (answer,) in asker.sweep((clip, [UNTOUCHED]) for clip in clips)])

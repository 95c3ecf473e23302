import numpy as np

from core.api import Clip, Region
from core.edits.segments import Segments
from core.explain.versions import original, without_spans
from core.report.explanation.player import playback, player_data
from core.report.explanation.view import View

RATE = 16_000


def test_a_quiet_remainder_plays_quietly():
    clip, segments = (
        Clip(np.repeat([1.5, 0.015], RATE) * np.sin(np.arange(2 * RATE)), RATE),
        Segments.of(2 * RATE, RATE, 0.1),
    )
    versions = [original(segments), without_spans([Region(0, 1)], segments)]
    whole, rest = (playback(clip, each).samples for each in versions)
    assert 0.8 < whole.max() < 1 and rest.max() < 0.01
    assert (rest[RATE:] == whole[RATE:]).all()


def test_a_minute_is_drawn_as_an_envelope_that_keeps_a_click_and_sounds_go_by_url():
    samples = np.zeros(60 * RATE)
    samples[123_457] = 0.75
    view = View(Clip(samples, RATE), [original(Segments.of(len(samples), RATE, 0.1))])
    data = player_data(view, lambda *_: "/published")
    assert len(str(data)) < 150_000
    assert data["figure"]["layout"]["yaxis"]["range"] == [-0.75, 0.75]
    assert data["figure"]["layout"]["images"][0]["source"] == data["versions"][0]["url"] == "/published"

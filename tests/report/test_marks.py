from dataclasses import replace

import pytest

from core.audio.codec import load_audio
from core.audio.labels import read_labels
from core.audio.regions import Region
from core.explain.demos import DEMOS
from core.explain.explanation import known_explanations
from core.explain.versions import box_versions
from core.report.explanation.exports import as_audacity_labels, as_raven_table
from core.report.explanation.view import View


@pytest.mark.parametrize("share", [None, 0.5])
def test_raven_and_audacity_both_get_what_is_on_show_in_the_recording_s_time(tmp_path, share):
    clip = load_audio(DEMOS[0].audio)
    result = replace(known_explanations("local", clip.digest)[1][0], stretch=Region(100, 110))
    view = View.of(clip, result, share=share)
    shown = [*view.important, box := Region(0.01, 0.3, "", 200, 900)]
    view = replace(view, versions=[*view.versions, *box_versions([box], result.segments)])
    times = sorted((round(100 + each.start, 3), round(100 + each.end, 3)) for each in shown)
    for name, export in (("a.txt", as_audacity_labels), ("a.selections.txt", as_raven_table)):
        (tmp_path / name).write_bytes(export(view))
        (regions,) = read_labels(tmp_path / name).recordings.values()
        assert sorted((round(each.start, 3), round(each.end, 3)) for each in regions) == times
        assert [each.band for each in regions if each.label == "Drawn box"] == [(200, 900)]

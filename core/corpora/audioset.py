"""AudioSet's temporally strong labels (Hershey et al. 2021), and the audio that users have for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..audio.regions import Region, merged

# Raters chose the most specific class, so each class is its own id and its children's.
CLASS_IDS = {
    "Speech": (
        *("/m/09x0r", "/m/05zppz", "/m/02zsn", "/m/0ytgt"),
        *("/m/01h8n0", "/m/02qldy", "/m/0261r1", "/m/0brhx"),
    ),
    "Music": ("/m/04rlf",),
    "Dog": (
        *("/m/0bt9lr", "/m/05tny_", "/m/07r_k2n", "/m/07rc7d9"),
        *("/t/dd00136", "/m/07qf0zm", "/m/0ghcn6", "/t/dd00141"),
    ),
}
_VIDEO_ID_LENGTH = 11


def regions_of(label: str, regions: Iterable[Region]) -> list[Region]:
    covered = merged(region for region in regions if region.label in CLASS_IDS[label])
    return [Region(region.start, region.end, label) for region in covered]


def match_segments(names: Iterable[str], segments: Mapping[str, list[Region]]) -> dict[str, list[Region]]:
    """A segment is VIDEO_STARTMS. Download tools name its audio so, or VIDEO…, or YVIDEO…."""
    by_video = defaultdict(list)
    for segment in segments:
        by_video[segment.rpartition("_")[0]].append(segment)
    matched = {}
    for name in names:
        videos = (name[:_VIDEO_ID_LENGTH], name[1 : _VIDEO_ID_LENGTH + 1] if name[0] == "Y" else "")
        found = [name] if name in segments else [each for video in videos for each in by_video.get(video, [])]
        if len(found) == 1:
            matched[name] = segments[found[0]]
    return matched

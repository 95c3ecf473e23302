"""ESC-50 and its ESC-10 subset (Piczak 2015). A file is named FOLD-CLIP-TAKE-CLASS."""

import re
from collections.abc import Collection, Iterable

# The ESC-10 classes, whose licence is CC BY.
CLASSES = {
    "dog": 0,
    "rooster": 1,
    "rain": 10,
    "sea_waves": 11,
    "crackling_fire": 12,
    "crying_baby": 20,
    "sneezing": 21,
    "clock_tick": 38,
    "helicopter": 40,
    "chainsaw": 41,
}
_OTHERS = {"coughing": 24}
_NAME = re.compile(r"(?P<fold>\d)-\d+-[A-Z]-(?P<target>\d+)")


def esc_clips(names: Iterable[str], classes: Collection[str], folds: Collection[int]) -> list[str]:
    """Pieces of one recording share a fold, so folds make a fair split."""
    targets = {(CLASSES | _OTHERS)[each] for each in classes}
    parsed = filter(None, map(_NAME.fullmatch, names))
    return [name[0] for name in parsed if int(name["fold"]) in folds and int(name["target"]) in targets]

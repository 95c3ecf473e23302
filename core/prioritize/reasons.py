"""Why a word is risky, in plain words: the groups of features that raise its log-odds most."""

from collections import defaultdict
from collections.abc import Mapping

from .features import likeliest_rival

_WORTH_SAYING = 0.25  # in log-odds
_MOST = 2


def explain_risk(
    token: str, values: Mapping[str, float], effects: Mapping[str, float], record: tuple[int, int] | None
) -> str:
    """`effects` are the features' parts in the log-odds. `record` is the word's times missed and said."""
    raised: defaultdict[str, float] = defaultdict(float)
    for name, effect in effects.items():
        raised[name.split(".")[0]] += effect
    true = _descriptions(token, values)
    groups = sorted((g for g in true if raised[g] > _WORTH_SAYING), key=raised.__getitem__, reverse=True)
    reasons = [true[group] for group in groups[:_MOST]]
    if record:
        reasons.append(f"missed {record[0]} of {record[1]} in your results")
    return "; ".join(reasons) or ("common word" if values["rarity.zipf"] >= 4.5 else "nothing unusual")


def _descriptions(token: str, values: Mapping[str, float]) -> dict[str, str]:
    """By group, only what is true of this word: a group can also raise a risk for the opposite reason."""
    rival = likeliest_rival(token)
    cases = (
        ("rarity", values["rarity.zipf"] < 5, "less common word"),
        ("rarity", values["rarity.zipf"] < 4, "rare word"),
        ("rarity", values["rarity.unknown"], "not in the dictionary"),
        ("length", values["length.syllables"] <= 1, "short word"),
        ("length", values["length.syllables"] >= 3, "long word"),
        ("sound", rival, f"sounds like “{rival}”"),
        ("context", values["context.chance"] < -3, "unexpected here"),
        ("company", min(values["company.before"], values["company.after"]) < 4, "next to a rare word"),
        ("ending", values["ending.ed"] or values["ending.s"], "its ending is easily lost"),
        ("compound", values["compound.split"] > 3 or values["compound.hyphen"], "may be split in two"),
        ("compound", values["compound.joined"] > 2, "may merge with its neighbour"),
        ("number", values["number.digits"], "number"),
        ("name", values["name.capital"], "name"),
        ("name", values["name.acronym"], "written in capitals"),
        ("contraction", values["contraction.apostrophe"], "contraction or possessive"),
        ("edge", values["edge.first"], "first word"),
        ("edge", values["edge.last"], "last word"),
        ("size", values["size.inverse"] > 1 / 7, "short sentence"),
        ("late", values["late.after_12"], "late in a long sentence"),
        ("phoneme", True, "its sounds were often missed"),
    )
    return {group: text for group, applies, text in cases if applies}

"""A study in words and tables, for the page and the command alike."""

import pandas as pd

from ..prioritize.study.design import CONTROLS, ORACLE, TITLES, StudySettings, is_slow, readable_methods
from ..prioritize.study.result import Study, counts_tables, duel, standings, wer_cer_correlation
from .escape import for_spreadsheet

RATES = {"wer": "WER", "cer": "CER", "errors_per_minute": "Errors per minute"}
SIGNIFICANT = 0.05
_IN_A_SENTENCE = RATES | {"errors_per_minute": "errors per minute"}


def verdict(study: Study, rate: str = "wer") -> tuple[str, str]:
    """A headline, and how far to trust it. Of several tables, the median one decides who leads."""
    lifts, where = _lifts(study, rate), " in the median table" * (len(study.tables) > 1)
    if lifts.empty:
        return "The candidates held no errors to find", "Try a larger table, or more splits."
    if len(lifts) < 2:
        return "No ranking method was compared with picking at random", "Add one: controls do not count."
    if lifts.iloc[0] <= 0:
        return f"No method did better than picking at random{where}", "Try more methods, or a larger table."
    first, second = lifts.index[:2]
    lead = f"{lifts.iloc[0]:+.0%} {_IN_A_SENTENCE[rate]} against picking at random{where}"
    return f"{TITLES[first]} leads: {lead}", f"{compare_two(study, first, second, rate)} {about_tests(study)}"


def as_lines(study: Study) -> list[str]:
    """What the command prints: who leads, whether that could be chance, and what each method picks."""
    (headline, support), lifts = verdict(study), _lifts(study, "wer")
    if len(lifts) > 1 and lifts.iloc[0] > 0:
        found, other = duel(study, lifts.index[0], lifts.index[1], "wer"), TITLES[lifts.index[1]]
        doubt = _doubt(found.p) + ", by a test that is optimistic with so few tables" * (
            found.p < SIGNIFICANT and not counts_tables(study)
        )
        support = f"Its difference from {other} {doubt}."
    rates = standings(study, "wer").dropna(subset="rate").itertuples()
    picks = ", ".join(f"{TITLES[each.method]} {each.rate:.1%}" for each in rates)
    return [f"{headline}.", support, f"The WER of the sentences that each picks: {picks}."]


def _lifts(study: Study, rate: str) -> pd.Series:
    """Each ranking method's lift over picking at random, highest first."""
    lifts = standings(study, rate).set_index("method")["median" if len(study.tables) > 1 else "lift"].dropna()
    return lifts.drop([ORACLE, *CONTROLS], errors="ignore").sort_values(ascending=False, kind="stable")


def _doubt(p: float) -> str:
    return "is more than chance explains" if p < SIGNIFICANT else "could be chance"


def compare_two(study: Study, method: str, other: str, rate: str = "wer") -> str:
    found = duel(study, method, other, rate)
    margin = "" if found.margin is None else f", with a margin of {found.margin:+.1%} on average"
    return (
        f"{TITLES[method]} was ahead of {TITLES[other]} in {found.wins} of {found.cases} cases and behind in "
        f"{found.losses}{margin}. The difference {_doubt(found.p)} ({p_value(found.p)})."
    )


def about_tests(study: Study) -> str:
    basis = (
        "Tests and intervals count each table once."
        if counts_tables(study)
        else "With so few tables, tests and intervals count overlapping runs, so they are optimistic."
    )
    return f"A case is one table at one budget. {basis}"


def agreement(study: Study) -> str:
    overall, within = wer_cer_correlation(study).values()
    if overall is None:
        return "There are too few different selections to correlate WER with CER."
    per_table = f", and {within:.2f} within a table" if within is not None and len(study.tables) > 1 else ""
    return f"The rank correlation of a selection's WER with its CER is {overall:.2f}{per_table}."


def stated_cost(settings: StudySettings, tables: int, *, again: bool = False) -> str:
    """What the trained methods will take, or "" without any."""
    settings, _ = readable_methods(settings)
    slow = {CONTROLS[name].method if name in CONTROLS else name for name in settings.methods if is_slow(name)}
    if not slow:
        return ""
    networks = len({name.removesuffix("-d") for name in slow}) * tables * settings.splits
    kept = "" if again else " Finished ones are kept, so a stopped study resumes."
    download = " BERT (440 MB) is downloaded on first use." if slow & {"prophet", "crossasr"} else ""
    return (
        f"{'Ranking also' if again else 'This'} trains {networks} networks. Without a GPU, each takes up "
        f"to a minute for every thousand results in its table.{kept}{download}"
    )


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def standings_table(study: Study, rate: str = "wer") -> pd.DataFrame:
    """`summary.standings`, as text."""
    table = standings(study, rate)

    def shown(column: str, form: str) -> pd.Series:
        return table[column].map(lambda value: "–" if pd.isna(value) else format(value, form))

    interval = (shown("low", "+z.0%") + " to " + shown("high", "+z.0%")).where(table["low"].notna(), "–")
    columns = {
        "Method": table["method"].map(TITLES),
        RATES[rate]: shown("rate", ".1f" if rate == "errors_per_minute" else ".1%"),
        "Mean lift": shown("lift", "+z.0%"),
        "95% interval": interval,
        "Median table": shown("median", "+z.0%"),
        "Cases won": shown("best", ".0f"),
    }
    return pd.DataFrame(columns).drop(columns=[] if len(study.tables) > 1 else ["Median table"])


def frame_csv(frame: pd.DataFrame, users_text: list[str]) -> bytes:
    guarded = frame.assign(**{column: frame[column].map(for_spreadsheet) for column in users_text})
    text = guarded.round(6).to_csv(index=False, lineterminator="\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")

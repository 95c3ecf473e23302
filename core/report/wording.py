"""Numbers and lists as people say them."""

from collections.abc import Mapping

_SKIPS_LISTED = 10


def rough_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"


def file_size(count: int) -> str:
    if count < 10**6:
        return f"{max(1, round(count / 1000))} kB"
    return f"{count / 10**6:.0f} MB" if count < 10**9 else f"{count / 10**9:.1f} GB"


def skip_notes(skipped: Mapping[str, str]) -> list[str]:
    """Why files were left out, with a line for each of the first few reasons, and a count of the rest."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in skipped.items():
        by_reason.setdefault(reason, []).append(name)
    notes = [
        f"Skipped {names[0]}{f' and {len(names) - 1:,} more' * (len(names) > 1)}. {reason}"
        for reason, names in by_reason.items()
    ]
    more = sum(map(len, list(by_reason.values())[_SKIPS_LISTED:]))
    return notes[:_SKIPS_LISTED] + [f"Skipped {more:,} more."] * bool(more)

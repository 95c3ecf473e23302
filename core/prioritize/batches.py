"""Results from several recording sessions, as one table."""

from collections.abc import Sequence

import pandas as pd

from ..corpora.sentences import Sentences, text_keys

_SECONDS = ("duration", "offset")


def merge_results(batches: Sequence[Sentences]) -> Sentences | None:
    """A later reading with the same id, speaker and text replaces an earlier one, so a table may grow."""
    if len(batches) < 2:
        return next(iter(batches), None)
    rows = pd.concat([batch.rows.assign(batch=batch.name) for batch in batches], ignore_index=True)
    rows = rows.fillna({column: "" for column in rows if column not in _SECONDS})
    notes = tuple(note for batch in batches for note in batch.notes)
    merged = Sentences("the results", rows, notes, any(batch.numbered for batch in batches))
    repeated = rows.filter(["id", "speaker"]).assign(key=text_keys(merged)).duplicated(keep="last")
    if not repeated.any():
        return merged
    return merged.where(~repeated).noting(
        f"Readings that are in more than one table count once, from the latest: {repeated.sum():,} replaced."
    )

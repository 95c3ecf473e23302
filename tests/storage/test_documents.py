import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core.errors import EarmarkError
from core.storage.documents import Cache, Format
from core.units import run_units


@dataclass(frozen=True)
class Sample:
    file: Path
    curve: np.ndarray
    table: pd.DataFrame
    counts: dict[int, float]


SAMPLE = Sample(
    Path("a/b.wav"), np.array([[0.5, 1]]), pd.DataFrame({"wer": [0.25, np.nan]}), {1: np.float32(0.5)}
)


def test_paths_arrays_and_tables_come_back(tmp_path):
    kind = Format("sample", 1, Sample)
    kind.save(SAMPLE, tmp_path / "sample.json")
    again = kind.load(tmp_path / "sample.json")
    assert (again.file, again.curve.tolist(), again.counts) == (SAMPLE.file, [[0.5, 1]], {1: 0.5})
    assert again.table.equals(SAMPLE.table)


def test_an_earlier_version_is_upgraded_and_a_later_one_refused():
    old, new = (
        Format("sample", 1, Sample),
        Format("sample", 2, Sample, upgrade=lambda b, _: b | {"file": "x"}),
    )
    assert new.decode(old.encode(SAMPLE), name="it").file == Path("x")
    assert new.decode(new.encode(SAMPLE), name="it").file == SAMPLE.file
    with pytest.raises(EarmarkError, match="newer Earmark"):
        old.decode(new.encode(SAMPLE), name="it")


@pytest.mark.parametrize("change", [{"curve": 3}, {"file": None}, {"table": [1]}, {"counts": {"1": "many"}}])
def test_a_wrong_type_is_called_damaged(change):
    kind = Format("sample", 1, Sample)
    with pytest.raises(EarmarkError, match="damaged"):
        kind.decode(json.dumps(json.loads(kind.encode(SAMPLE)) | change).encode(), name="it")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data,
        lambda data: data.replace(b"0.25", b"0.00"),
        lambda data: data[:-9] + bytes(9),
        lambda data: b'{"format": "earmark.scores", "version": 1, "value": [0.5]}',
    ],
)
def test_a_cache_entry_is_made_again_exactly_when_it_is_spoiled(tmp_path, spoil):
    path, calls = tmp_path / "entry.json", []
    unit = Cache("scores", list[float]).unit(lambda _: calls.append(1) or [0.25, 1e-30], path)
    list(run_units([unit]))
    whole = path.read_bytes()
    path.write_bytes(spoil(whole))
    assert list(run_units([unit])) == [[0.25, 1e-30]]
    assert len(calls) == (1 if spoil(whole) == whole else 2)

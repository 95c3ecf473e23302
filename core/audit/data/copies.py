"""Files that hold the same recording, found without comparing every pair."""

import base64
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .measures import PRINT_SIZE

_ALIKE = 0.9  # the cosine of two fingerprints
_TABLES, _BITS, _NEIGHBOURS = 24, 12, 32
_ROWS_AT_ONCE = 10_000
_FEWEST_CELLS = 40  # that a fingerprint rests on. Any two beeps in silence are alike


def groups_of_copies(digests: Sequence[str], fingerprints: Sequence[str]) -> list[list[int]]:
    """The rows that hold each recording. Random hyperplanes sort them so that copies are neighbours."""
    if not digests:
        return []
    first: dict[str, int] = {}
    links = [
        np.array([[first.setdefault(digest, row), row] for row, digest in enumerate(digests)]).reshape(-1, 2)
    ]
    prints = np.frombuffer(b"".join(map(base64.b64decode, fingerprints)), np.int8).reshape(-1, PRINT_SIZE)
    rows = np.array([row for row in first.values() if _cells(prints[row]) >= _FEWEST_CELLS], dtype=int)
    rng = np.random.default_rng(0)
    for _ in range(_TABLES if len(rows) > 1 else 0):
        planes = rng.standard_normal((PRINT_SIZE, _BITS), dtype=np.float32)
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        codes = np.concatenate([(prints[part] @ planes > 0) @ (1 << np.arange(_BITS)) for part in parts])
        ordered = rows[np.lexsort((rng.random(len(rows)), codes))]
        for start in range(0, len(ordered), _NEIGHBOURS):
            near = ordered[start : start + 2 * _NEIGHBOURS]
            vectors = prints[near].astype(np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            links.append(near[np.argwhere(np.triu(vectors @ vectors.T, 1) >= _ALIKE)])
    ends = np.concatenate(links).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(digests), len(digests)))
    groups = defaultdict(list)
    for row, number in enumerate(connected_components(graph, directed=False)[1]):
        groups[number].append(row)
    return [group for group in groups.values() if len(group) > 1]


def _cells(fingerprint: np.ndarray) -> float:
    size = np.abs(fingerprint.astype(float))
    return float(size.sum() ** 2 / (size @ size or 1))

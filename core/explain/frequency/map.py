"""The map of time and frequency that a result holds."""

from dataclasses import dataclass

from ...audio.spectrogram import Cells, Grid


@dataclass(frozen=True)
class FrequencyMap:
    """Which sound the model's answer rests on, on the grid for `rate`.

    `tiles` hold the map: the share of each cell that belongs to that sound. A clip has one, and a long
    recording has one for each window searched. `sounds` has each event's mask, in the order of the events, or
    None for one that is known only in time. `queries` is how many more waveforms the model scored.
    """

    rate: int
    tiles: tuple[Cells, ...]
    sounds: tuple[Cells | None, ...]
    queries: int

    @property
    def grid(self) -> Grid:
        return Grid(self.rate)

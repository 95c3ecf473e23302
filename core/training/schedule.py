"""How a recognizer is fine-tuned. Nothing here imports torch."""

from dataclasses import dataclass

from ..errors import EarmarkError
from ..tables.sheet import count_of

LONGEST_SECONDS = 30  # of a sentence to train on: attention's memory grows with its square
MOST_HOURS = 10
MOST_VALIDATION = 60  # sentences, in a study: they are heard after every epoch of every run


@dataclass(frozen=True)
class Schedule:
    """The settings of a fine-tuning. The default epochs, learning rate and decay are Yang et al.'s."""

    epochs: int = 5
    learning_rate: float = 2e-5
    weight_decay: float = 0.005
    batch: int = 4

    def __post_init__(self) -> None:
        if not (1 <= self.epochs <= 1000 and 1 <= self.batch <= 1024):
            raise EarmarkError(
                f"Epochs go from 1 to 1,000 and a batch from 1 to 1,024, not {self.epochs} and {self.batch}."
            )
        if not 0 < self.learning_rate < 1:
            raise EarmarkError(f"The learning rate must be between 0 and 1, not {self.learning_rate}.")

    def __str__(self) -> str:
        """The epochs, and any other setting that is not at its default."""
        parts = [
            count_of(self.epochs, "epoch"),
            f"learning rate {self.learning_rate:g}" * (self.learning_rate != Schedule.learning_rate),
            f"batch {self.batch}" * (self.batch != Schedule.batch),
        ]
        return ", ".join(filter(None, parts))

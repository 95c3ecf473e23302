"""One colour for each thing, on every page. The hues are Okabe and Ito's colour-blind-safe set."""

BLUE = "#2B8CCB"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#C9B800"
GREY = "#8A929C"

IMPORTANCE = VERMILION  # what the model relies on, and where it errs
TRUTH = GREEN  # annotated regions, and the oracle
BASELINE = GREY  # the waveform, and chance
SERIES = (IMPORTANCE, BLUE, PURPLE, ORANGE, SKY, YELLOW)


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:g})"

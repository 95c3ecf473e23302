"""Messages from `core` name the flags of the command line. A page shows them with its controls' names."""

import re

_HOW_TO_READ, _TABLE = "How to read this model", "How to read these clips"
# Each flag's control, and the fold that it is in if it is in one.
CONTROLS: dict[str, tuple[str, ...]] = {
    "--labels": ("Class names", _HOW_TO_READ),
    "--sample-rate": ("Sample rate (Hz)", _HOW_TO_READ),
    "--activation": ("Activation", _HOW_TO_READ),
    "--probabilities": ("Outputs", _HOW_TO_READ),
    "--logits": ("Outputs", _HOW_TO_READ),
    "--output": ("The output with the scores", _HOW_TO_READ),
    "--window-seconds": ("Window (s)", _HOW_TO_READ),
    "--hop-seconds": ("Hop between windows (s)", _HOW_TO_READ),
    "--padding": ("A short clip is", _HOW_TO_READ),
    "--pooling": ("A clip's score is", _HOW_TO_READ),
    "--features": ("Front end", _HOW_TO_READ),
    "--column": ("What was read from the labels",),
    "--target": ("Classes",),
    "--baseline": ("Repeat the test below",),
    "--noise": ("Your own noise, in place of pink noise", "Edits and sample"),
    "--truth-label": ("The label that counts", "Recordings, labels and negatives"),
    "--map": ("Match the classes",),
    "--negatives": ("Negatives, which hold none of the classes",),
    "--metadata": ("Table", _TABLE),
    "--file-column": ("The column of file names", _TABLE),
    "--label-column": ("The column of classes", _TABLE),
    "--names": ("A pattern for the files' names", _TABLE),
    "--text-column": ("Columns",),
    "--reference-column": ("Columns",),
    "--hypothesis-column": ("Columns",),
    "--blank": ("Rows with no hypothesis",),
    "--texts": ("What was said",),
    "--language": ("Language",),
    "--text": ("What was said",),
    "--stretch": ("Part of the recording (s)",),
    "--clips": ("Most clips to try", "Edits and sample"),
    "--varied": ("Avoid repeats",),
    "--keep-recorded": ("Rank recorded sentences too", "Settings"),
}
# No control stands for these: they are given when the dashboard is started.
AT_START = ("--data",)

_FLAG = r"--[a-z]+(?:-[a-z]+)*"
_KEPT = rf"`[^`]*`|earmark app(?: {_FLAG} \S+)+|(?<!\w)'[^']*'|“[^”]*”"  # whole commands, and users' text
_ENDING = rf"(?: (none|sigmoid|softmax)| [A-Z_]+=[A-Z_]+)?(?: or {_FLAG})?"  # a value, or a second flag
_MENTION = re.compile(rf"{_KEPT}|(?<![^\s(])({_FLAG}){_ENDING}(?![\w-]|\.\w)")


def naming_controls(message: str) -> str:
    """`(--logits)` becomes `(“Outputs”)`, and a last sentence says which fold that control is in."""
    folds = []

    def reworded(mention: re.Match[str]) -> str:
        flag, value = mention.groups()
        if flag in AT_START:
            return f"`earmark app {flag}`"
        if flag not in CONTROLS:
            return mention[0]
        control, *fold = CONTROLS[flag]
        folds.extend(fold)
        return f"“{control}: {value}”" if value else f"“{control}”"

    text = _MENTION.sub(reworded, message)
    places = " and ".join(f"“{fold}”" for fold in dict.fromkeys(folds))
    return f"{text} Look under {places}." if folds else text

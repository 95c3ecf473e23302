"""Users' text stays text, wherever it is written."""

import html
import re

_MARKDOWN_SIGN = re.compile(r"([!-/:-@\[-`{-~])")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def for_markdown(text: str) -> str:
    """For Streamlit's labels and messages, which also read `$x$`, `:emoji:` and `:red[x]`."""
    escaped = _MARKDOWN_SIGN.sub(r"\\\1", " ".join(text.split()))
    # Emoji and icon codes are replaced after backslashes are resolved: a word joiner keeps them apart.
    return re.sub(r"\\:(?=\w|\\[+-])", "\\\\:\u2060", escaped)


def for_plotly(text: str) -> str:
    """For names, titles and hover text, which read tags, `$x$` and `%{x}`."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a cell from running as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text

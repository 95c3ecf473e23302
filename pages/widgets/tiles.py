"""A row of sounds to play."""

from collections.abc import Sequence

import streamlit as st

from core.report.tiles import STYLE, Tile, tiles_html

from .routes import publish

QUIET = {"displayModeBar": False}  # for a chart beside them


def show_tiles(tiles: Sequence[Tile], *, columns: int) -> None:
    st.html(f"{tiles_html(tiles, publish, columns=columns)}<style>{STYLE}</style>")

"""What the page's three views share."""

from collections.abc import Sequence

import streamlit as st

from core.report.shortcuts.tiles import STYLE, Tile, tiles_html

from ..routes import publish

VIEW = "hans.view"
DEMO, PLANT, AUDIT = "The demo", "Plant your own", "Audit a model"
QUIET = {"displayModeBar": False}


def show_tiles(tiles: Sequence[Tile], *, columns: int) -> None:
    st.html(f"{tiles_html(tiles, publish, columns=columns)}<style>{STYLE}</style>")

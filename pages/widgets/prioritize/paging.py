"""Searching a long table, and showing one page of it."""

import math
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from core.storage.files import digest_of

from ..memory import remembered

_PAGE_ROWS = 15


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def search(rows: pd.DataFrame, columns: Sequence[str], *, key: str) -> pd.DataFrame:
    """A search box, and the rows that hold its text."""
    wanted = remembered(
        st.text_input,
        "Search",
        key=key,
        default="",
        placeholder="Search words or ids",
        icon=":material/search:",
        label_visibility="collapsed",
    ).strip()
    if not wanted:
        return rows
    found = [rows[column].str.contains(wanted, case=False, regex=False) for column in columns]
    return rows[pd.concat(found, axis=1).any(axis=1)]


def narrow(rows: pd.DataFrame, groups: dict[str, tuple[str, str]], *, key: str) -> pd.DataFrame:
    """A picker of `groups`, each a (column, value), and the rows of the one picked."""
    if not groups:
        return rows
    picked = remembered(
        st.selectbox,
        "Filter",
        key=key,
        default=None,
        options=list(groups),
        index=None,
        placeholder="Filter by a column",
        label_visibility="collapsed",
        width=240,
    )
    return rows if picked is None else rows[rows[groups[picked][0]] == groups[picked][1]]


def one_page(rows: pd.DataFrame, view: Sequence[object], *, key: str) -> pd.DataFrame:
    """Draws the page buttons. A change of `view` goes back to the first page."""
    pages, page = max(1, math.ceil(len(rows) / _PAGE_ROWS)), 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(counted(len(rows), "sentence"), width="stretch")
        if pages > 1:
            page = st.pagination(pages, key=f"{key}_{digest_of(view)}", persist_state="session")
    return rows.iloc[(min(page, pages) - 1) * _PAGE_ROWS :][:_PAGE_ROWS]

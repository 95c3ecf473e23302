"""The dashboard: navigation and routes. Start it with `make app` or `streamlit run app.py`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# Plotly uses pandas if it is in sys.modules, even while another visitor's thread is still importing it.
import pandas  # noqa: F401
import streamlit as st
from starlette.middleware import Middleware

from core.jobs.workers import workers
from pages.widgets.jobs import redrawn_if_a_job_ends
from pages.widgets.memory import forget_deleted_uploads
from pages.widgets.owner import OwnerCookie
from pages.widgets.routes import ROUTES, release_unused_media
from pages.widgets.uploader import keep_large_uploads_on_disk, keep_uploads_through_reruns

_STYLE = """<style>
.stMainBlockContainer { padding: 3.75rem 2.5rem 3rem; }
h1 { padding: 0 0 1rem !important; }
/* An uploader in the sidebar is one row, so that the model's choice stays on the first screen. */
.stSidebar [data-testid=stFileUploaderDropzone] { flex-direction: row; align-items: center; padding: 0.4rem; }
[data-testid=stSidebarHeader] { margin-bottom: 0; }
@media (max-width: 640px) { .stMainBlockContainer { padding-inline: 1rem; } }
/* A caption is dimmed by its colour, since Streamlit's opacity would also dim the badges in it. */
[data-testid=stCaptionContainer] { opacity: 1; color: color-mix(in srgb, currentColor 70%, transparent); }
/* Plotly picks a cell's text colour as if the cell were opaque. */
.heatmap-label text { fill: currentColor !important; }
</style>"""


def main() -> None:
    # The icon is an emoji, since a Material icon would be fetched from the internet.
    st.set_page_config(page_title="Earmark", page_icon="👂", layout="wide")
    st.html(_STYLE)
    pages = [
        st.Page("pages/explain.py", title="Explain", icon=":material/graphic_eq:", default=True),
        st.Page("pages/benchmark.py", title="Benchmark", icon=":material/leaderboard:"),
        st.Page("pages/clever_hans.py", title="Clever Hans", icon=":material/troubleshoot:"),
        st.Page("pages/audit.py", title="Audit", icon=":material/fact_check:"),
        st.Page("pages/scan.py", title="Scan", icon=":material/radar:"),
        st.Page("pages/prioritize.py", title="Prioritize", icon=":material/format_list_numbered:"),
        st.Page("pages/study.py", title="Study", icon=":material/science:"),
        st.Page("pages/saved.py", title="Saved", icon=":material/folder:"),
    ]
    forget_deleted_uploads()
    with redrawn_if_a_job_ends():
        st.navigation(pages, position="top").run()
    release_unused_media()


@asynccontextmanager
async def _with_workers(_: st.App) -> AsyncIterator[None]:
    keep_uploads_through_reruns()
    keep_large_uploads_on_disk()
    started = workers()
    yield
    started.stop()


app = st.App(main, routes=ROUTES, middleware=[Middleware(OwnerCookie)], lifespan=_with_workers)

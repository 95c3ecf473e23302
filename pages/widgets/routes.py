"""What the browser fetches by URL: Plotly's script, the sounds and images on a page, and downloads.

A session holds what it shows, and the routes only refer to it weakly. So memory follows what is on show now,
and one visitor's long recording never pushes out another's.
"""

import mimetypes
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from core.storage.files import digest_of

from .owner import current_owner, is_from_visitor, is_shared

PLOTLY_URL = "/api/plotly.min.js"
_DOWNLOAD_BYTES_HELD = 32 * 2**20  # by a session, besides its latest download
_EARLIER_HELD = 500
_SALT = secrets.token_hex(16)
_CACHE = {"Cache-Control": "private, max-age=3600"}


@dataclass(frozen=True, eq=False)
class _Media:
    render: Callable[[], bytes]
    media_type: str
    headers: dict[str, str]
    is_visitors: bool = field(default_factory=is_shared)


@dataclass
class _Held:
    """A session's media, each with its subject, such as the clip of which it is a version.

    A busy browser shows a run long after the next has ended. So those of the last run are held too, and
    `earlier` ones while their subject is on show, since they cost no more memory than that.
    """

    this_run: dict[_Media, Any] = field(default_factory=dict)
    last_run: dict[_Media, Any] = field(default_factory=dict)
    earlier: dict[_Media, Any] = field(default_factory=dict)
    downloads: list[_Media] = field(default_factory=list)


_served: WeakValueDictionary[str, _Media] = WeakValueDictionary()
_lock = threading.Lock()


def publish(identity: Any, render: Callable[[], bytes], media_type: str) -> str:
    """An unguessable URL for content that `identity` (plain data) determines, rendered only if fetched.

    Call it in every run that shows the content. The first item of a list is its subject.
    """
    token, media = digest_of([_SALT, current_owner(), identity]), _Media(render, media_type, _CACHE)
    with _lock:
        _held().this_run[_served.setdefault(token, media)] = (
            identity[0] if isinstance(identity, list) else token
        )
    return f"/api/media/{token}"


def release_unused_media() -> None:
    """Let go of the sounds and images that are no longer on show.

    Call it at the end of each run of the page.
    """
    held = _held()
    subjects = set(held.this_run.values())
    kept = [
        (media, subject) for media, subject in (held.earlier | held.last_run).items() if subject in subjects
    ]
    held.earlier, held.last_run, held.this_run = dict(kept[-_EARLIER_HELD:]), held.this_run, {}


def offer_file(name: str, data: bytes) -> str:
    """An unguessable URL from which the browser saves `data` as the file `name`."""
    token, downloads = secrets.token_hex(16), _held().downloads
    while sum(len(each.render()) for each in downloads) > _DOWNLOAD_BYTES_HELD:
        del downloads[0]
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
    downloads.append(
        _Media(lambda: data, mimetypes.guess_type(name)[0] or "application/octet-stream", headers)
    )
    with _lock:
        _served[token] = downloads[-1]
    return f"/api/media/{token}"


def _held() -> _Held:
    return st.session_state.setdefault("held_media", _Held())


def _media(request: Request) -> Response:
    with _lock:
        found = _served.get(request.path_params["token"])
    if found is None or (is_from_visitor(request.headers) and not found.is_visitors):
        return Response(status_code=404)
    return Response(found.render(), media_type=found.media_type, headers=found.headers)


def _plotly(request: Request) -> Response:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(script), media_type="text/javascript", headers=_CACHE)


ROUTES = [Route(PLOTLY_URL, _plotly), Route("/api/media/{token}", _media)]

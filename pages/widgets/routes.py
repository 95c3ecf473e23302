"""What the browser fetches by URL: Plotly's script, and sounds and images that a page has published."""

import secrets
import threading
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from core.storage.files import digest_of

PLOTLY_URL = "/api/plotly.min.js"
_PUBLISHED_KEPT = 1000
_SALT = secrets.token_hex(16)
_CACHE = {"Cache-Control": "private, max-age=3600"}

_published: dict[str, tuple[Callable[[], bytes], str]] = {}
_lock = threading.Lock()


def publish(identity: Any, render: Callable[[], bytes], media_type: str) -> str:
    """An unguessable URL for content that `identity` (plain data) determines, rendered only if fetched."""
    token = digest_of([_SALT, identity])
    with _lock:
        _published.pop(token, None)
        _published[token] = (render, media_type)
        if len(_published) > _PUBLISHED_KEPT:
            del _published[next(iter(_published))]
    return f"/api/media/{token}"


def _media(request: Request) -> Response:
    with _lock:
        found = _published.get(request.path_params["token"])
    if found is None:
        return Response(status_code=404)
    render, media_type = found
    return Response(render(), media_type=media_type, headers=_CACHE)


def _plotly(request: Request) -> Response:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(script), media_type="text/javascript", headers=_CACHE)


ROUTES = [Route(PLOTLY_URL, _plotly), Route("/api/media/{token}", _media)]

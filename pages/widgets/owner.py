"""Whose uploads, jobs and results a session sees."""

import re
import secrets
from collections.abc import Mapping

import streamlit as st
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response

from core.storage.workspace import LOCAL_OWNER

_COOKIE = "earmark_owner"
_TOKEN = re.compile(r"[0-9a-f]{32}")
_YEAR_SECONDS = 365 * 24 * 3600
_THIS_MACHINE = re.compile(r"(localhost|127\.0\.0\.1|::1|\[::1\])(:\d+)?", re.IGNORECASE)
_ADDED_BY_PROXIES = re.compile(r"via|.*forwarded.*|.*-(real|client|connecting)-ip", re.IGNORECASE)


def is_from_visitor(headers: Mapping[str, str]) -> bool:
    """Whether a request may come from anyone but the person at this machine.

    A proxy connects from this machine too. It gives itself away by a header of its own, by the host name that
    it passes on or, if it rewrites that, by the address of the page, which the browser sends as the origin.
    """
    host = headers.get("host", "")
    return (
        not all(map(_THIS_MACHINE.fullmatch, (st.get_option("server.address") or "", host)))
        or any(map(_ADDED_BY_PROXIES.fullmatch, headers))
        or headers.get("origin", f"http://{host}").partition("://")[2] != host
    )


def current_owner() -> str:
    """The owner of this session, which is remembered since a run has no headers once its browser has left."""
    stranger = st.session_state.setdefault("owner_without_cookie", secrets.token_hex(16))
    if headers := st.context.headers:
        cookie = st.context.cookies.get(_COOKIE, "")
        visitor = cookie if _TOKEN.fullmatch(cookie) else stranger
        st.session_state["owner"] = visitor if is_from_visitor(headers) else LOCAL_OWNER
    return st.session_state.get("owner", LOCAL_OWNER if st.get_option("global.appTest") else stranger)


def is_shared() -> bool:
    """Whether this session is a visitor's, who must not name paths on the server."""
    return current_owner() != LOCAL_OWNER


class OwnerCookie(BaseHTTPMiddleware):
    """Gives each browser a random identity with the page. Only its websocket may show it to be a visitor."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await call_next(request)
        is_page = response.headers.get("content-type", "").startswith("text/html")
        if is_page and not _TOKEN.fullmatch(request.cookies.get(_COOKIE, "")):
            response.set_cookie(_COOKIE, secrets.token_hex(16), _YEAR_SECONDS, httponly=True, samesite="lax")
        return response

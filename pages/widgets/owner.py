"""Whose uploads, jobs and results a session sees."""

import re
import secrets

import streamlit as st
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response

from core.storage.workspace import LOCAL_OWNER

_COOKIE = "earmark_owner"
_TOKEN = re.compile(r"[0-9a-f]{32}")
_YEAR_SECONDS = 365 * 24 * 3600


def is_shared() -> bool:
    """Whether other machines can reach this server. Then visitors must not name paths on it."""
    return st.get_option("server.address") not in ("localhost", "127.0.0.1", "::1")


def current_owner() -> str:
    if not is_shared():
        return LOCAL_OWNER
    cookie = st.context.cookies.get(_COOKIE, "")
    if isinstance(cookie, str) and _TOKEN.fullmatch(cookie):
        return cookie
    return st.session_state.setdefault("owner_without_cookie", secrets.token_hex(16))


class OwnerCookie(BaseHTTPMiddleware):
    """Gives each visitor of a shared server a random identity when the page first loads."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await call_next(request)
        is_page = response.headers.get("content-type", "").startswith("text/html")
        if is_page and is_shared() and not _TOKEN.fullmatch(request.cookies.get(_COOKIE, "")):
            response.set_cookie(_COOKIE, secrets.token_hex(16), _YEAR_SECONDS, httponly=True, samesite="lax")
        return response

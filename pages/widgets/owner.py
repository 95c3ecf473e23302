"""Whose uploads, jobs and results a session sees."""

import re
import secrets
from collections.abc import Mapping

import streamlit as st
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response

from core.storage.files import digest_of, write_atomic
from core.storage.workspace import LOCAL_OWNER, owner_folder

_COOKIE, _RETIRED = "earmark_owner", "token-retired"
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


def owner_of(token: str) -> str:
    """The name of a browser's folder. It is not the secret token, since exported files can show its path."""
    if _names_its_folder(token):
        return token
    pointer = owner_folder(name := digest_of(token)).with_suffix(".moved")
    return pointer.read_text() if pointer.is_file() else name


def _names_its_folder(token: str) -> bool:
    return owner_folder(token).is_dir() and not (owner_folder(token) / _RETIRED).exists()


def renewed(token: str) -> str | None:
    """A token for a browser that has none, or whose token is the name of its folder, as it used to be.

    That folder keeps its name, which its results refer to, and only the new token leads to it.
    """
    new = secrets.token_hex(16)
    if _TOKEN.fullmatch(token):
        if not _names_its_folder(token):
            return None
        write_atomic(owner_folder(digest_of(new)).with_suffix(".moved"), token.encode())
        (owner_folder(token) / _RETIRED).touch()
    return new


def current_owner() -> str:
    """The owner of this session, which is remembered since a run has no headers once its browser has left."""
    # Shorter than a token, so that no cookie can name this folder.
    stranger = st.session_state.setdefault("owner_without_cookie", secrets.token_hex(12))
    if headers := st.context.headers:
        cookie = st.context.cookies.get(_COOKIE, "")
        visitor = owner_of(cookie) if _TOKEN.fullmatch(cookie) else stranger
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
        if is_page and (token := renewed(request.cookies.get(_COOKIE, ""))):
            response.set_cookie(_COOKIE, token, _YEAR_SECONDS, httponly=True, samesite="lax")
        return response

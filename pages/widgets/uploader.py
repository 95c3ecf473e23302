"""A file uploader whose files outlive the session."""

import io
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

import streamlit as st
from starlette.datastructures import UploadFile
from streamlit.runtime import forward_msg_queue
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.storage.uploads import store_upload

from .messages import showing_errors
from .owner import current_owner

_LARGEST_IN_MEMORY = 2**20  # above which Starlette has already put an upload in a temporary file
_on_disk = WeakValueDictionary[bytes, BinaryIO]()


class _Ticket(bytes):
    """What Streamlit holds in place of a large upload. The temporary `file` lasts as long as this does."""

    file: BinaryIO


def keep_large_uploads_on_disk() -> None:
    """Give Streamlit a ticket for each large upload, since it has no setting against holding them whole."""
    read = UploadFile.read

    async def read_ticket(self: UploadFile, size: int = -1) -> bytes:
        if size >= 0 or (self.size or 0) <= _LARGEST_IN_MEMORY:
            return await read(self, size)
        ticket = _Ticket(name := secrets.token_bytes())
        _on_disk[name] = ticket.file = self.file
        self.file = io.BytesIO()  # for Streamlit to close
        return ticket

    UploadFile.read = read_ticket  # type: ignore[method-assign]


def content_of(file: UploadedFile) -> BinaryIO:
    """An upload's bytes as a file, wherever they are."""
    content = _on_disk.get(file.getvalue(), file)
    content.seek(0)
    return content


def keep_uploads_through_reruns() -> None:
    """Make the reply that tells the browser where to send a file outlive a rerun.

    Otherwise an upload can be lost without a word. Streamlit has no setting for this.
    """
    if kinds := getattr(forward_msg_queue, "_LIFECYCLE_MSG_TYPES", None):
        forward_msg_queue._LIFECYCLE_MSG_TYPES = kinds | {"file_urls_response"}


def uploader(
    label: str,
    kind: str,
    receive: Callable[[list[Path]], None],
    *,
    several: bool = False,
    help: str | None = None,
) -> None:
    """Stores what is dropped on it, hands over the paths, and empties itself."""
    counter = f"{kind}_uploads"
    turn = st.session_state.get(counter, 0)
    key = f"uploader_{kind}_{turn}"

    def store() -> None:
        if turn != st.session_state.get(counter, 0):
            return  # a poll that left the browser before the uploader was emptied
        with showing_errors():
            owner = current_owner()
            if paths := [store_upload(owner, kind, file.name, content_of(file)) for file in dropped(key)]:
                receive(paths)
        st.session_state[counter] = turn + 1

    with st.container(key=f"upload_{kind}"):
        st.file_uploader(label, key=key, on_change=store, accept_multiple_files=several, help=help)


def dropped(key: str) -> list[UploadedFile]:
    """The files in an upload widget. A poll already on its way may name one that has since been deleted."""
    held = st.session_state.get(key)
    return [file for file in (held if isinstance(held, list) else [held]) if isinstance(file, UploadedFile)]

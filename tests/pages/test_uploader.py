import asyncio
import io

from starlette.datastructures import UploadFile
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

from core.storage.uploads import store_upload
from pages.widgets.uploader import content_of, keep_large_uploads_on_disk, keep_uploads_through_reruns


def test_a_rerun_keeps_the_reply_that_an_upload_waits_for():
    keep_uploads_through_reruns()
    queue, reply = ForwardMsgQueue(), ForwardMsg()
    reply.file_urls_response.response_id = "1"
    queue.enqueue(reply)
    queue.clear(retain_lifecycle_msgs=True)
    assert queue.flush() == [reply]


def test_streamlit_holds_only_a_ticket_for_a_large_upload(monkeypatch):
    monkeypatch.setattr(UploadFile, "read", UploadFile.read)
    keep_large_uploads_on_disk()
    for data, held in ((b"small", 5), (b"large" * 2**20, 32)):
        upload = UploadFile(io.BytesIO(data), size=len(data))
        ticket = asyncio.run(upload.read())
        upload.file.close()
        assert len(ticket) == held
        assert store_upload("me", "clips", "a.wav", content_of(io.BytesIO(ticket))).read_bytes() == data

"""A server on localhost, behind a small reverse proxy on loopback."""

import re
import socket
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from core.audio.codec import encode_audio
from core.storage.uploads import store_upload
from core.storage.workspace import LOCAL_OWNER
from tests.browser.conftest import drop, new_tab, options_of

SOUND = encode_audio(np.sin(np.arange(16_000)) / 2, 16_000, container="FLAC")
HOST = re.compile(rb"\r\nHost: [^\r]*")


@contextmanager
def proxy_to(url, host_line):
    """Gives its port. In each request, `host_line` takes the place of the Host header, which is `\\g<0>`."""

    def relay(source, sink, change):
        with suppress(OSError):
            while data := source.recv(65_536):
                sink.sendall(change(data))
            sink.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("localhost", urlsplit(url).port)) as server:
                Thread(target=relay, args=(server, self.request, bytes), daemon=True).start()
                relay(self.request, server, lambda data: HOST.sub(host_line, data))

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


@pytest.mark.parametrize(
    ("name", "host_line"),
    [
        ("localhost", rb"\g<0>\r\nX-Forwarded-For: 127.0.0.1"),
        ("class.localhost", rb"\g<0>"),
        ("localhost", rb"\r\nHost: localhost:UPSTREAM"),
    ],
    ids=["forwarded", "another host name", "host rewritten"],
)
def test_whoever_comes_through_a_proxy_is_a_visitor(start_app, browser, page, name, host_line):
    url = start_app()
    store_upload(LOCAL_OWNER, "clips", "owners.flac", SOUND)
    host_line = host_line.replace(b"UPSTREAM", b"%d" % urlsplit(url).port)
    with proxy_to(url, host_line) as port, new_tab(browser) as visitor:
        visitor.goto(f"http://{name}:{port}")
        visitor.wait_for_selector(".em-plot .main-svg")
        assert "I have a model" not in options_of(visitor, "Model")
        upload = {"name": "visitors.flac", "mimeType": "audio/flac", "buffer": SOUND}
        drop(visitor, "audio", upload)
        expect(visitor.get_by_role("combobox", name="Audio")).to_have_value("visitors.flac")
        visitor.goto(f"http://{name}:{port}/saved")
        expect(visitor.get_by_text("visitors.flac").last).to_be_visible()
        expect(visitor.get_by_text("owners.flac")).to_have_count(0)
    page.goto(f"{url}/saved")
    expect(page.get_by_text("owners.flac").last).to_be_visible()
    expect(page.get_by_text("visitors.flac")).to_have_count(0)


def test_a_visitor_gets_its_own_sounds_and_pictures_but_not_the_owners(start_app, browser, page):
    def first_media(tab, address):
        with tab.expect_response("**/api/media/*") as fetched:
            tab.goto(address)
        assert fetched.value.status == 200
        return urlsplit(fetched.value.url).path

    url = start_app()
    owners = first_media(page, url)
    with proxy_to(url, rb"\g<0>\r\nForwarded: for=127.0.0.1") as port, new_tab(browser) as visitor:
        first_media(visitor, f"http://localhost:{port}")
        assert visitor.evaluate("path => fetch(path).then(reply => reply.status)", owners) == 404


def test_a_crash_shows_no_traceback(start_app, browser):
    with new_tab(browser) as visitor:
        visitor.goto(start_app(EARMARK_LAUNCH='{"models": 1}'))
        expect(shown := visitor.get_by_test_id("stException")).to_be_visible()
        assert not re.search(r"Traceback|\.py|TypeError", shown.text_content())

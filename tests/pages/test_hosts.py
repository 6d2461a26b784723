"""The server answers only to loopback names, and never looks up an address."""

import http.client
from contextlib import closing
from urllib.parse import urlparse

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def test_foreign_hosts_and_origins_are_refused_with_no_look_up(server):
    def status(path, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", urlparse(server.url).port)) as to:
            to.request("GET", path, headers=headers)
            return to.getresponse().status

    for path in ("/", "/_stcore/health", "/_stcore/host-config"):
        assert (status(path, Host="localhost"), status(path, Host="a.invalid")) == (200, 400)
    assert status("/_stcore/stream", Origin=server.url, **HANDSHAKE) == 101
    for origin in ("http://a.invalid", "null"):
        assert status("/_stcore/stream", Origin=origin, **HANDSHAKE) == 403
    assert not (server.home.parent / "looked-up").exists()

"""Keeps the server to the host names that it was given, and from looking anything up."""

from urllib.parse import urlparse

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


def keep_to_this_machine() -> list[Middleware]:
    # Streamlit itself checks the host on its WebSocket alone, not on downloads or uploads.
    hosts = [host.strip().lower() for host in st.get_option("server.allowedHosts")] or ["*"]
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
        Middleware(_refusing_foreign_origins),
    ]


def _refusing_foreign_origins(app: ASGIApp) -> ASGIApp:
    """Before it refused one itself, Streamlit would ask a web service for our address."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = scope["type"] == "websocket" and _is_foreign(Headers(scope=scope))
        await (WebSocketClose() if is_refused else app)(scope, receive, send)

    return guarded


def _is_foreign(headers: Headers) -> bool:
    origin = headers.get("origin")
    if origin is None or origin in st.get_option("server.corsAllowedOrigins"):
        return False
    return urlparse(origin).netloc != headers.get("host")

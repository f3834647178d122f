"""Refuse a request before any work on it: from elsewhere, without the token, too large or too many."""

import asyncio
import ipaddress
from dataclasses import dataclass
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scoremodels.serve.limits import Limits


@dataclass(frozen=True)
class Access:
    """Who may use the service."""

    local: bool = True  # it listens on this machine alone, and so answers to no other name but `hosts`
    hosts: tuple[str, ...] = ()  # the names under which a proxy offers it
    token: str | None = None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access, limits: Limits) -> None:
        self.app, self.access, self.limits = app, access, limits
        self.admitted = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        try:
            self._check_source(headers)
            if scope["method"] == "POST":
                self._check_token(headers)
                await self._admit(scope, headers, receive, send)
            else:
                await self.app(scope, receive, send)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await answer(scope, receive, send)

    def _check_source(self, headers: Headers) -> None:
        """Another site's page can reach this machine, and by rebinding its own name can read the answers."""
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _host_name(f"//{host}")
        if self.access.local and not (is_loopback(name) or name in self.access.hosts):
            raise HTTPException(403, "The Host header names another machine. Use localhost or 127.0.0.1.")
        is_own_page = origin is None or origin.partition("://")[2].lower() == host.lower()
        if not (is_own_page or _host_name(str(origin)) in self.access.hosts):
            raise HTTPException(403, "Pages of other sites may not use this service.")

    def _check_token(self, headers: Headers) -> None:
        if self.access.token is None:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not compare_digest(
            token.encode("latin-1"), self.access.token.encode()
        ):
            cause = "The token is missing or wrong. Send it in the header Authorization: Bearer TOKEN."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        most = self.limits.body_bytes if scope["path"].endswith("/v1/speech") else self.limits.rows_bytes
        too_large = HTTPException(413, f"The request is larger than the limit of {most / 1e6:g} MB.")
        if (stated := headers.get("content-length", "")).isdecimal() and int(stated) > most:
            raise too_large
        if self.admitted >= self.limits.queue:
            raise HTTPException(503, "The service is busy. Try again in a moment.", {"Retry-After": "1"})
        received, deadline = 0, asyncio.get_running_loop().time() + self.limits.upload_seconds

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                cause = f"The request took over {self.limits.upload_seconds:g} seconds to arrive."
                raise HTTPException(408, cause) from None
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        self.admitted += 1
        try:
            await self.app(scope, receive_within_limits, send)
        finally:
            self.admitted -= 1


def _host_name(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""

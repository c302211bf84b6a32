"""Limits the size, duration and number of uploads."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutis.web.replies import Rejection, busy
from cutis.web.settings import Settings

PATIENCE_S = 20.0  # How far an upload may fall behind the slowest rate.
SLOWEST_BYTES_PER_S = 20_000
LINGER_S = 3.0


@dataclass
class Intake:
    """A request takes its place in the queue before its body is read, so the queue bounds memory too."""

    app: ASGIApp
    settings: Settings
    under_way: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":  # No other request's body is ever read.
            await self.app(scope, receive, send)
        elif _declared_bytes(scope) > self.settings.max_upload_bytes:
            await self._too_large().response(scope, receive, send)
        elif self.under_way >= self.settings.workers + self.settings.queue:
            await busy("the server is busy: try again shortly").response(scope, receive, send)
        else:
            self.under_way += 1
            try:
                await self.app(scope, self._bounded(receive), send)
            finally:
                self.under_way -= 1

    def _bounded(self, receive: Receive) -> Receive:
        """A chunked body declares no length, so it is counted as it comes."""
        now = asyncio.get_running_loop().time
        size, deadline = 0, now() + PATIENCE_S

        async def counted() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Rejection(408, "too_slow", "the upload stalled: send it again") from None
            more = len(message.get("body", b""))
            size, deadline = size + more, min(deadline + more / SLOWEST_BYTES_PER_S, now() + PATIENCE_S)
            if size > self.settings.max_upload_bytes:
                raise self._too_large()
            return message

        return counted

    def _too_large(self) -> Rejection:
        limit = self.settings.max_upload_mb
        reason = f"the upload is over {limit} MB: send a smaller file, or raise the server's --max-upload-mb"
        return Rejection(413, "too_large", reason)


@dataclass(frozen=True)
class Linger:
    """After rejecting an upload, reads and discards a little more of it before closing the connection.

    Closing with unread bytes resets the connection, so a client that is still sending would lose the answer.
    """

    app: ASGIApp
    most_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = scope["type"] == "http" and (
            _declared_bytes(scope) > 0 or "transfer-encoding" in Headers(scope=scope)
        )

        async def watched() -> Message:
            nonlocal unread
            message = await receive()
            unread = unread and message.get("more_body", False)
            return message

        async def lingering(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Connection"] = "close"
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                dropped = 0
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_S):
                        while unread and dropped < self.most_bytes:
                            dropped += len((await watched()).get("body", b""))
                message = {"type": "http.response.body"}
            await send(message)

        await self.app(scope, watched, lingering)


def _declared_bytes(scope: Scope) -> int:
    return int(Headers(scope=scope).get("content-length", 0))  # The HTTP parser has checked its form.

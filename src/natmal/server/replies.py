"""Answers and refusals, as JSON."""

import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Self

from starlette.types import Send

from natmal._support.json_values import json_text
from natmal._support.progress import logger

_PIECE_BYTES = 1 << 18


def json_bytes(value: object) -> bytes:
    return json_text(value).encode(errors="backslashreplace")


class Refusal(Exception):
    """Why a request gets no answer. The message goes to the client, and never to a log."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = HTTPStatus(status)
        self.body = json_bytes({"error": message})
        extra = [(name.lower().encode(), value.encode()) for name, value in (headers or {}).items()]
        self.headers = _json_headers(self.body) + extra

    @classmethod
    def overloaded(cls, cause: str) -> Self:
        return cls(503, f"The server is overloaded: {cause}. Try again shortly", {"Retry-After": "1"})

    @classmethod
    def for_error(cls, error: Exception) -> "Refusal":
        """Anything but a refusal is a fault, and its place is logged. Its message is not, since it may quote a text."""
        if isinstance(error, Refusal):
            error.__context__ = None
            return error.with_traceback(None)  # its frames would keep the body alive, outside the memory budget
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("A request failed with %s, at:\n%s", type(error).__name__, frames.rstrip())
        return cls(500, f"The server failed on this request, with {type(error).__name__}")


def _json_headers(body: bytes) -> list[tuple[bytes, bytes]]:
    return [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]


async def send_answer(send: Send, body: bytes) -> None:
    """A long answer goes in pieces. Its request then lasts, and counts as held, until the client has read it."""
    await send({"type": "http.response.start", "status": 200, "headers": _json_headers(body)})
    for start in range(0, len(body), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        await send({"type": "http.response.body", "body": body[start:end], "more_body": end < len(body)})

"""The labelling page and its requests, behind the server's access rules."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import msgspec
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from natmal._support.progress import note
from natmal.errors import NatmalError
from natmal.labelling.journal import Step
from natmal.labelling.outputs import Outputs
from natmal.labelling.session import Session
from natmal.labelling.sheet import LabelSheet
from natmal.readers.sources import TextSource
from natmal.readers.tables.choices import as_names
from natmal.server.bodies import read_body
from natmal.server.gate import Gate, check_token, is_loopback
from natmal.server.limits import Limits
from natmal.server.listening import listening, run_app, token_for
from natmal.server.replies import Refusal, json_bytes
from natmal.server.served_pages import served_page

_LIMITS = Limits()


class _Search(msgspec.Struct):
    query: Annotated[str, msgspec.Meta(max_length=200)]


def _post(path: str, body_type: Any, act: Callable[[Any], Awaitable[object]]) -> Route:
    """Every request is a POST of JSON, which a browser lets no other site send. ``problem`` is for the user to read."""

    async def endpoint(request: Request) -> Response:
        try:
            body = msgspec.json.decode(await read_body(request, _LIMITS, lambda size: None), type=body_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Refusal(422, f"The body is not what {path} takes. {error!s:.200}") from None
        try:
            return Response(json_bytes(await act(body)), media_type="application/json")
        except NatmalError as error:
            problem = str(error)
        except OSError as error:
            problem = f"That could not be written: {error}. If the file is open in another program, close it"
        return Response(json_bytes({"problem": problem}), 409, media_type="application/json")

    return Route(path, endpoint, methods=["POST"])


def create_app(session: Session, token: str | None = None, loopback: bool = True) -> Starlette:
    async def page(request: Request) -> Response:
        return served_page("natmal.labelling", "label", "score.js", "classes.js", "label.js")

    async def state(_: object) -> object:
        return session.state()

    async def step(taken: Step) -> object:
        undone = session.take(taken)
        return session.state() | {"undone": undone}

    async def search(body: _Search) -> object:
        return session.search(body.query)

    async def topics(_: object) -> object:
        await session.start_from_topics()
        return session.state()

    async def save(_: object) -> object:
        return await session.save()

    routes = [Route("/", page), _post("/step", Step, step), _post("/search", _Search, search)]
    routes += [_post(f"/{act.__name__}", msgspec.Struct, act) for act in (state, topics, save)]
    return Starlette(routes=routes, middleware=[Middleware(Gate, token, loopback, _LIMITS)])


def label(
    source: TextSource, outputs: Outputs, host: str, port: int, workers: int, on_ready: Callable[[str], object]
) -> None:
    """Serve the page until SIGTERM or Ctrl-C, and then write the table and the model if the labels have changed."""
    token = token_for(host)
    check_token(token)
    with listening(host, port) as (listener, url):
        session = Session(LabelSheet.read(source, pairs=len(as_names(source.text_column)) == 2), outputs, workers)
        try:
            app = create_app(session, token, is_loopback(host))
            run_app(app, _LIMITS, listener, functools.partial(on_ready, url))
            if session.has_unsaved_steps:
                note(f"Your labels are in {outputs.journal}. Writing the table and the model; Ctrl-C skips that")
                note(f"Wrote {' and '.join(asyncio.run(session.save()))}")
        finally:
            session.close()

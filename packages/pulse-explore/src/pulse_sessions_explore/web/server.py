"""The HTTP side of the app: one page, the questions, and the checks that keep other sites and users out."""

import hashlib
import json
import secrets
from collections.abc import Mapping

from pulse_sessions import PulseError
from pulse_sessions.text import quote
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pulse_sessions_explore.frontend.document import app_document
from pulse_sessions_explore.web.api import QUESTIONS, Context

_COOKIE_LIFE_S = 30 * 86400
_NO_TOKEN = "This page needs the token in the address that `pulse ui` printed. Open that address once.\n"


def application(context: Context, port: int, token: str) -> ASGIApp:
    """The app, for a server that listens on this port of 127.0.0.1."""
    document = app_document()
    # A browser sends a cookie to every port of a host, and so to any other local server. This one therefore opens
    # only the page, which holds no data. Questions need the token itself, which the page keeps for its own origin.
    cookie_name, cookie = f"pulse-{port}", hashlib.sha256(token.encode()).hexdigest()

    def page(request: Request) -> Response:
        if not _same(request.query_params.get("token"), token) and not _same(request.cookies.get(cookie_name), cookie):
            return PlainTextResponse(_NO_TOKEN, 403)
        response = HTMLResponse(document.html)
        response.set_cookie(cookie_name, cookie, max_age=_COOKIE_LIFE_S, httponly=True, samesite="strict")
        return response

    async def api(request: Request) -> Response:
        if not _same(request.headers.get("authorization"), f"Bearer {token}"):
            return _json({"error": _NO_TOKEN}, 403)
        return await run_in_threadpool(_answer, context, request.path_params["name"], await request.body())

    routes = [Route("/", page), Route("/api/{name}", api, methods=["POST"])]
    return _guarded(Starlette(routes=routes), port, document.policy)


def _answer(context: Context, name: str, body: bytes) -> Response:
    if name not in QUESTIONS:
        return _json({"error": "no such question"}, 404)
    try:
        question = json.loads(body)
    except (ValueError, RecursionError):
        question = None
    if not isinstance(question, dict):
        return _json({"error": "the request must be a JSON object"}, 400)
    try:
        return _json(QUESTIONS[name](context, question))
    except PulseError as error:
        return _json({"error": quote(str(error), 600)}, 400)


def _guarded(app: ASGIApp, port: int, policy: str) -> ASGIApp:
    """Refuses other sites, also one whose name was pointed at 127.0.0.1, and adds the policy to every response."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
    headers = {
        "content-security-policy": f"{policy}; frame-ancestors 'none'",
        "x-content-type-options": "nosniff",
        "referrer-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "cross-origin-opener-policy": "same-origin",
        "cache-control": "no-store",
    }

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        given = Headers(scope=scope)
        host = given.get("host")
        is_ours = host in hosts and given.get("origin", f"http://{host}") == f"http://{host}"
        refusal = PlainTextResponse("Pulse answers only its own page.\n", 403)
        await (app if is_ours else refusal)(scope, receive, send_with_headers)

    return guarded


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _json(value: Mapping[str, object], status: int = 200) -> Response:
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")

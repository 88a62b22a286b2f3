"""`pulse ui`."""

import contextlib
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import click
from pulse_sessions import Engine, PulseError, Settings
from pulse_sessions.cli import app, filter_options, notice
from pulse_sessions.feedback import learned_weights
from pulse_sessions.scanning import Filters

from pulse_sessions_explore.demo.history import PRICES, write_demo
from pulse_sessions_explore.options import PATH, filters_in_words

_USUAL_PORT = 7857


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@filter_options
@click.option("--port", type=click.IntRange(0, 65535), help=f"0 for any free one.  [default: {_USUAL_PORT}, if free]")
@click.option("--open/--no-open", "opens", default=True, help="Open it in your browser.  [default: open]")
@click.option("--demo", is_flag=True, help="Show made-up sessions instead. Nothing is stored.")
def ui(paths: tuple[Path, ...], filters: Filters, port: int | None, opens: bool, demo: bool) -> None:
    """Browse, read and search the sessions under PATHS, or your whole history, in a local web app.

    It prints its address as the first line, and runs until Ctrl-C.
    """
    import uvicorn

    from pulse_sessions_explore.web.api import Context
    from pulse_sessions_explore.web.history import History
    from pulse_sessions_explore.web.server import application

    if demo and paths:
        raise click.UsageError("--demo takes no paths.")
    if missing := next((path for path in paths if not path.exists()), None):
        raise PulseError(f"{missing}: No such file or directory")
    engine = Engine(app().registry, Settings({"prices": PRICES})) if demo else app().engine()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Unwinds, so that the demo's folder is removed.
    with _listener(port) as listener, _made_up() if demo else contextlib.nullcontext(paths) as roots:
        # As in `pulse scan`, ratings tune the scores of one's own history only.
        history = History(roots, filters, engine, dict if roots else _usable_weights)
        context = Context(history, "made-up sessions" if demo else filters_in_words(filters))
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        served = application(context, port, token)
        config = uvicorn.Config(
            served, log_level="error", lifespan="off", ws="none", proxy_headers=False, timeout_graceful_shutdown=2
        )
        click.echo(address := f"http://127.0.0.1:{port}/?token={token}")
        notice("the app is running; Ctrl-C stops it")
        history.start()
        if opens:  # On a thread, since a browser in the terminal does not return.
            threading.Thread(target=_open, args=(address,), daemon=True).start()
        try:
            with contextlib.suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            history.stop()


def _listener(port: int | None) -> socket.socket:
    """The usual port keeps bookmarks working from one run to the next."""
    try:
        listener = socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        raise PulseError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; try --port 0") from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def _made_up() -> Iterator[tuple[Path, ...]]:
    """A folder of made-up sessions. Their index and ratings go beside it, and never into the user's own store."""
    with tempfile.TemporaryDirectory(prefix="pulse-demo-", ignore_cleanup_errors=True) as folder:
        os.environ["PULSE_HOME"] = folder
        yield (write_demo(Path(folder, "sessions")),)


def _usable_weights() -> dict[str, float]:
    with contextlib.suppress(PulseError):  # `pulse weights` names the cause.
        return learned_weights()
    return {}


def _open(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        notice("no browser was found; open the address yourself")

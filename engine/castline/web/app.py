"""Puts the API and the page together, and serves them."""

import logging
import re
import secrets
import socket
import threading
from importlib import metadata

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

import castline_kernels
from castline import media as videos
from castline import services
from castline.errors import CastlineError, UsageError, VideoError
from castline.files import AnyPath, printable
from castline.services.library import Library
from castline.web import browsing, correcting, media, searching
from castline.web.guard import Guard, is_loopback

log = logging.getLogger(__name__)

TOKEN_PATTERN = r"[A-Za-z0-9_.~-]{16,200}"


def create_app(
    library: Library, *, token: str | None = None, models: AnyPath | None = None, device: str = "auto"
) -> FastAPI:
    """Without `token`, it answers only to requests addressed to localhost. `models` is for search by photo."""
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="Castline", version=metadata.version("castline"), docs_url=None, redoc_url=None)
    app.state.library = library
    app.state.photo_finder = searching.PhotoFinder(library, models, device)
    for part in (browsing, searching, correcting, media):
        app.include_router(part.router, prefix="/api")
    app.mount("/", StaticFiles(packages=[("castline.web", "static")], html=True))
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(CastlineError, _explain)
    return app


def _explain(_: Request, error: Exception) -> JSONResponse:
    status = 400 if isinstance(error, UsageError) else 404 if isinstance(error, VideoError) else 503
    return JSONResponse({"detail": printable(str(error))}, status)


def serve(
    library: Library,
    *,
    host: str = "127.0.0.1",
    port: int = 8750,
    token: str | None = None,
    models: AnyPath | None = None,
    device: str = "auto",
) -> None:
    """Runs until interrupted. Any address but loopback needs a token, and gets a random one if none is given."""
    if token is not None and not re.fullmatch(TOKEN_PATTERN, token):
        raise UsageError("a token is 16 to 200 letters, digits, dots, hyphens and underscores")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    with listener:
        address, port = listener.getsockname()[:2]
        token = token or (None if is_loopback(address) else secrets.token_urlsafe(24))
        app = create_app(library, token=token, models=models, device=device)
        shown = socket.gethostname() if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
        log.info("serving http://%s:%d/%s", shown, port, f"?token={token}" if token else "")
        threading.Thread(target=_warm_up, daemon=True).start()
        config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _warm_up() -> object:
    """Naming these modules imports them, so the first correction or search need not wait."""
    return services.query, services.identifying, castline_kernels.faiss_search, videos.probe

"""Putting the app together, and serving it."""

import ipaddress
import socket
import sys
import threading
from collections.abc import Sequence
from importlib import resources
from pathlib import Path, PurePosixPath

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from platformdirs import user_cache_path
from starlette.responses import JSONResponse, Response
from threadpoolctl import threadpool_limits

from shotindex.app.cache import Cache
from shotindex.app.footage import NotFoundError
from shotindex.app.guard import Guard, token_for
from shotindex.app.keeper import Keeper
from shotindex.app.routes import exports, files, media, search, state, teach
from shotindex.app.teaching import Teacher
from shotindex.arguments import check_place
from shotindex.errors import InputError, ShotIndexError
from shotindex.messages import say
from shotindex.store.identity import digest
from shotindex.store.location import Location

PAGES = ("/", "/concepts", "/teach", "/library", "/file")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def run(place: str, host: str, port: int, names: Sequence[str], cache: Path | None) -> None:
    location = Location.of(check_place(place))
    token, listener = token_for(location.name), listening(host, port)
    address, port = listener.getsockname()[:2]
    on_loopback = ipaddress.ip_address(address).is_loopback
    own_names = [] if on_loopback else [host, socket.gethostname(), socket.getfqdn()]
    folder = (cache or user_cache_path("shotindex") / "app") / digest(location.name)
    keeper = Keeper(location, Cache(folder))
    threading.Thread(target=keeper.watch, daemon=True).start()

    shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    print(f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/?token={token}", flush=True)
    say(f"Serving {location}. Open that address in a browser. Ctrl-C stops it.")
    if location.folder and not (location.folder / "files").exists():
        say("There is no index there yet. Check --index, or start with `ingest`.")
    if not on_loopback:
        say("Other machines can reach it, without encryption. Anyone with the token can judge.")
    threadpool_limits(1)  # the cores are for different people's requests
    sys.setswitchinterval(0.001)  # or a round of teaching would hold up every picture
    app = Guard(application(keeper), token, [*names, *own_names], on_loopback)
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=1
    )
    uvicorn.Server(config).run([listener])


def application(keeper: Keeper) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.state.keeper, app.state.teacher = keeper, Teacher()
    for routes in (media, search, state, teach, files, exports):
        app.include_router(routes.router)
    for kind in (ShotIndexError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    folders = (
        resources.files("shotindex.report") / "shared",
        resources.files(__package__) / "static",
    )
    static = {file.name: file.read_bytes() for folder in folders for file in folder.iterdir()}

    async def serve_static(name: str) -> Response:
        if name not in static:
            raise NotFoundError("There is no such file.")
        return Response(static[name], media_type=_TYPES[PurePosixPath(name).suffix])

    async def page() -> Response:
        return await serve_static("index.html")

    app.get("/static/{name}")(serve_static)
    for path in PAGES:
        app.get(path)(page)
    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]}: {first['msg']}."}, 400)
    status = (
        404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
    )
    return JSONResponse({"error": str(error)}, status)


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen: {error.strerror}. `--port 0` picks a free port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

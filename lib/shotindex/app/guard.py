"""What every request must pass: its Host, its Origin, the token and a limit on its size."""

import ipaddress
import os
import re
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from platformdirs import user_state_path
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shotindex.errors import InputError
from shotindex.store.identity import digest

MOST_BYTES = 20 * 2**20
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; base-uri 'none'; "
        "object-src 'none'; frame-ancestors 'none'; form-action 'self'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def token_for(location: str) -> str:
    """It is kept, so that addresses and open pages go on working after a restart."""
    if given := os.environ.get("SHOTINDEX_TOKEN"):
        if not re.fullmatch(r"[\w-]{16,}", given, re.ASCII):
            raise InputError("SHOTINDEX_TOKEN needs 16 or more letters, digits, - and _.")
        return given
    path = user_state_path("shotindex") / "tokens" / digest(location)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_hex(24))
    return path.read_text()


class Guard:
    """names: those that a Host may have, beside a plain IP address."""

    def __init__(self, app: ASGIApp, token: str, names: Collection[str], on_loopback: bool) -> None:
        self._app, self._token, self._on_loopback = app, token, on_loopback
        self._names = {"localhost", *(name.lower() for name in names)}
        self._cookie = f"shotindex-{digest(token, 8)}"  # cookies are shared by a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-cache")
                if not refusal and self._is_token(request.query_params.get("token")):
                    lasting = "Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{self._cookie}={self._token}; {lasting}")
            await send(message)

        answer = self._app
        if refusal := self._refusal(request):
            status, why = refusal
            for_program = scope["path"].startswith("/api/")
            answer = (
                JSONResponse({"error": why}, status)
                if for_program
                else PlainTextResponse(why, status)
            )
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        headers, host = request.headers, request.headers.get("host", "")
        if not self._knows(host):
            return 403, "This server does not go by that name. `serve --name` adds one."
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return 403, "Pages of other sites may not use this server."
        is_for_data = request.scope["path"].startswith(("/api/", "/media/"))
        if is_for_data and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return 403, "Pages of other sites may not use this server."
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        offered = [request.query_params.get("token"), request.cookies.get(self._cookie)]
        if not any(map(self._is_token, [*offered, scheme.lower() == "bearer" and bearer])):
            return 401, "Open the address that `shotindex serve` printed, with its token."
        if "transfer-encoding" in headers:
            return 411, "A request must say how long it is."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"That is larger than {MOST_BYTES >> 20} MB, the most that may be sent."
        return None

    def _is_token(self, offered: object) -> bool:
        return isinstance(offered, str) and secrets.compare_digest(
            offered.encode(), self._token.encode()
        )

    def _knows(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return (
                name in self._names
                or ipaddress.ip_address(name).is_loopback
                or not self._on_loopback
            )
        except ValueError:
            return False

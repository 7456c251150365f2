"""The web app. It reads the index's tables itself, and starts Spark only to write to them."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from shotindex.errors import ShotIndexError

_NEEDED = ("deltalake", "fastapi", "uvicorn")


def serve(
    location: str,
    host: str = "127.0.0.1",
    port: int = 8750,
    names: Sequence[str] = (),
    cache: Path | None = None,
) -> None:
    """Print the address to open, and serve until stopped. names: more host names to answer to."""
    if missing := [name for name in _NEEDED if not find_spec(name)]:
        raise ShotIndexError(
            f"The wheel for clusters leaves out what `serve` needs: pip install {' '.join(missing)}"
        )
    from shotindex.app import server

    server.run(location, host, port, names, cache)

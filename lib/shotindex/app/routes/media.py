"""Pictures, sources and clips. Each is asked for by a file's id, and never by a path."""

from collections import deque
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query
from starlette.responses import FileResponse, Response, StreamingResponse

from shotindex.app import playing
from shotindex.app.footage import NotFoundError
from shotindex.app.routes import TheKeeper, TheView
from shotindex.app.uploads import read_upload
from shotindex.app.view import View

router = APIRouter(prefix="/media")
Seconds = Annotated[float, Query(ge=0, le=1e7)]
Range = Annotated[str, Header(alias="range")]
_KEEP = {"cache-control": "private, max-age=86400"}


@router.get("/{file_id}/picture")
async def picture(view: TheView, file_id: str, t: Seconds = 0) -> Response:
    """The keyframe that is nearest a time. This is too quick to be worth a thread."""
    jpeg = view.library.picture(view.footage.keyframe_at(view.footage.file(file_id), t))
    if jpeg is None:
        raise NotFoundError("The index has lost this picture. Run `shotindex check --repair`.")
    return Response(jpeg, headers=_KEEP, media_type="image/jpeg")


@router.get("/{file_id}/still")
def still(view: TheView, file_id: str) -> Response:
    return Response(
        playing.large_still(_row(view, file_id)), headers=_KEEP, media_type="image/jpeg"
    )


@router.get("/{upload}/upload")
def uploaded(keeper: TheKeeper, upload: str) -> Response:
    return Response(read_upload(keeper.cache, upload), headers=_KEEP, media_type="image/jpeg")


@router.get("/{file_id}/source")
def source(view: TheView, file_id: str, asked: Range = "") -> Response:
    file = _row(view, file_id)
    plan, size = playing.playback(file), int(file.bytes)
    if plan["how"] != "source":
        raise NotFoundError(plan.get("reason", "A browser cannot play this. Ask for a clip."))
    part = playing.byte_range(asked, size)
    if part is not None and not part:
        return Response(status_code=416, headers={"content-range": f"bytes */{size}"})
    headers = {"accept-ranges": "bytes", "content-length": str(len(part or range(size))), **_KEEP}
    if part:
        headers["content-range"] = f"bytes {part[0]}-{part[-1]}/{size}"
    content = playing.pieces(playing.opened(file), part or range(size))
    return StreamingResponse(content, 206 if part else 200, headers, plan["type"])


@router.get("/{file_id}/clip")
def clip(
    view: TheView, keeper: TheKeeper, file_id: str, start: Seconds, end: Seconds, asked: Range = ""
) -> Response:
    """It plays while it is made, unless the browser insists on ranges, as Safari does."""
    path, making = playing.clip(keeper.cache, _row(view, file_id), start, end)
    if not path.exists():
        if asked in ("", "bytes=0-"):
            return StreamingResponse(chain([next(making)], making), media_type="video/mp4")
        deque(making, maxlen=0)
    return FileResponse(path, media_type="video/mp4")


def _row(view: View, file_id: str) -> Any:
    return view.footage.files.iloc[view.footage.file(file_id)]

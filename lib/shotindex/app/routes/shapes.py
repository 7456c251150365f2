"""Values that several requests have."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

Seconds = Annotated[float, Field(ge=0, le=1e7)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def _numbers(given: Any) -> Any:
    """In an address, a box is one text with commas."""
    return (
        given[0].split(",")
        if isinstance(given, list) and len(given) == 1 and isinstance(given[0], str)
        else given
    )


def _with_area(box: tuple[float, ...]) -> tuple[float, ...]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is left, top, right and bottom, and needs an area")
    return box


Box = Annotated[
    tuple[Share, Share, Share, Share], BeforeValidator(_numbers), AfterValidator(_with_area)
]


class Span(BaseModel):
    """A stretch of the file with that id."""

    file: str
    start_s: Seconds
    end_s: Seconds

"""Fitted things as bytes: arrays in a safetensors file, with their nesting in JSON. No pickles."""

import json
from dataclasses import fields
from typing import Any, ClassVar, TypeVar

import numpy as np
import safetensors.numpy

from shotindex.arrays import Array
from shotindex.errors import ShotIndexError

_OUTLINE = "outline"


class Stored:
    """Base of the frozen dataclasses that an index keeps.

    Fields hold arrays, JSON scalars, other stored objects, and tuples or string-keyed dicts of
    those. Class and field names are part of the index format.
    """

    classes: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls) -> None:
        Stored.classes[cls.__name__] = cls


Kind = TypeVar("Kind", bound=Stored)


def pack(thing: Stored) -> bytes:
    """The same thing always gives the same bytes, so that their hash can name it."""
    arrays: dict[str, Array] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.asarray(value, order="C")
            return {"array": name}
        if isinstance(value, Stored):
            parts = {field.name: outline(getattr(value, field.name)) for field in fields(value)}  # type: ignore[arg-type]
            return {"class": type(value).__name__, "fields": parts}
        if isinstance(value, dict):
            return {"dict": {key: outline(each) for key, each in value.items()}}
        if isinstance(value, tuple | list):
            return [outline(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    text = json.dumps(outline(thing)).encode()
    return safetensors.numpy.save({**arrays, _OUTLINE: np.frombuffer(text, np.uint8)})


def unpack(data: bytes, kind: type[Kind]) -> Kind:
    """Undo `pack`. The modules that define the classes must have been imported."""
    arrays = safetensors.numpy.load(data)

    def build(value: Any) -> Any:
        match value:
            case {"array": name}:
                return arrays[name]
            case {"class": name, "fields": parts}:
                return Stored.classes[name](**{key: build(each) for key, each in parts.items()})
            case {"dict": parts}:
                return {key: build(each) for key, each in parts.items()}
            case list():
                return tuple(build(each) for each in value)
        return value

    thing = build(json.loads(arrays[_OUTLINE].tobytes()))
    if not isinstance(thing, kind):
        raise ShotIndexError(f"The index holds a {type(thing).__name__} for a {kind.__name__}.")
    return thing

"""Fitted things as bytes: arrays in a safetensors file, with their nesting in JSON. No pickles."""

import inspect
import json
from dataclasses import fields
from typing import Any, ClassVar, TypeVar

import numpy as np
import safetensors.numpy

from shotindex.arrays import Array
from shotindex.errors import ShotIndexError

_OUTLINE = "outline"


class Stored:
    """Base of the frozen dataclasses that an index keeps: `class RbfSvm(Stored, tag="rbf_svm")`.

    Fields hold arrays, JSON scalars, other stored objects, and tuples or string-keyed dicts of
    those. The tag and the field names are part of the index format; the class's name is not.
    A tag is not inherited, and a class without one can be used but not packed.
    """

    classes: ClassVar[dict[str, type["Stored"]]] = {}
    """By tag."""
    stored_tag: ClassVar[str | None] = None

    def __init_subclass__(cls, tag: str | None = None) -> None:
        # `dataclass(slots=True)` makes the class again, with its attributes but not its keywords.
        tag = cls.stored_tag = vars(cls).get("stored_tag") or tag
        if tag is None:
            return
        holder = Stored.classes.get(tag, cls)
        if _full_name(holder) != _full_name(cls):  # a module that is loaded again keeps its names
            raise ShotIndexError(
                f"{_full_name(holder)} and {_full_name(cls)} both have the tag {tag!r}. "
                f"Give yours another, as in {_tagged_example(cls)}."
            )
        Stored.classes[tag] = cls


Kind = TypeVar("Kind", bound=Stored)


def file_tag(cls: type[Stored], package: str) -> str | None:
    """PACKAGE.FILE for a class that presets can name by its file in that package of shotindex."""
    folder, _, file = cls.__module__.rpartition(".")
    if folder != f"shotindex.{package}" or inspect.isabstract(cls):
        return None
    return f"{package}.{file}"


def pack(thing: Stored) -> bytes:
    """The same thing always gives the same bytes, so that their hash can name it."""
    arrays: dict[str, Array] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.asarray(value, order="C")
            return {"array": name}
        if isinstance(value, Stored):
            parts = {name: outline(each) for name, each in _filled_fields(value).items()}
            return {"tag": _tag_of(type(value)), "fields": parts}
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
            case {"tag": tag, "fields": parts}:
                return _class_of(tag)(**{key: build(each) for key, each in parts.items()})
            case {"dict": parts}:
                return {key: build(each) for key, each in parts.items()}
            case list():
                return tuple(build(each) for each in value)
        return value

    thing = build(json.loads(arrays[_OUTLINE].tobytes()))
    if not isinstance(thing, kind):
        raise ShotIndexError(f"The index holds a {type(thing).__name__} for a {kind.__name__}.")
    return thing


def _filled_fields(thing: Any) -> dict[str, Any]:
    """All but those left at a default of `()`, so that to add such a field changes no bytes."""
    values = {field.name: (field.default, getattr(thing, field.name)) for field in fields(thing)}
    return {name: value for name, (default, value) in values.items() if default != () or value}


def _tag_of(cls: type[Stored]) -> str:
    if cls.stored_tag is None:
        raise ShotIndexError(
            f"{_full_name(cls)} has no tag, so an index cannot keep it. "
            f"Give it one, as in {_tagged_example(cls)}."
        )
    return cls.stored_tag


def _class_of(tag: str) -> type[Stored]:
    if tag not in Stored.classes:
        raise ShotIndexError(
            f"The index holds something tagged {tag!r}, and no class has that tag. If it is part "
            "of your own encoder or focus, put its file back; otherwise upgrade shotindex."
        )
    return Stored.classes[tag]


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _tagged_example(cls: type) -> str:
    return f'`class {cls.__name__}({cls.__bases__[0].__name__}, tag="my.{cls.__name__.lower()}")`'

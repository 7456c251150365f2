"""Presets: TOML files that name a detector's encoders, focuses and views."""

import inspect
import pkgutil
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from importlib import import_module, resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, PositiveFloat, field_validator, model_validator

from shotindex.encoders.base import Encoder
from shotindex.errors import InputError, unknown
from shotindex.focuses.base import Focus
from shotindex.settings import Settings, validate

DEFAULT_PRESET = "deep"
TEXT_PRESET = "text"
NAME = "name"
"""The encoder, focus and view that a concept gains by being asked for by name."""
NAME_FEATURE = f"{NAME}@{NAME}"
WITH_TEXT = "with_text"
"""The encoder and view that the setting of this name adds."""
Part = TypeVar("Part", Encoder, Focus)
Table = dict[str, Any]


class ViewSettings(Settings):
    features: Annotated[tuple[str, ...], Field(min_length=1)]
    """Each is ENCODER@FOCUS. They are concatenated."""
    kernel: Literal["rbf", "linear", "name"] = "rbf"
    """`name` learns nothing: it compares SigLIP's features with what the concept is called."""
    costs: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (2.0,)
    gammas: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (1.0,)
    """Multiples of one over the mean squared distance between training features."""
    examples: str | None = None
    """The focus whose regions of the positives are trained on, if not the view's own."""
    optional: bool = False
    """Whether it counts only where validation shows a gain. A keyframe may then lack its features,
    which its encoder says by describing it as NaN."""


class TrainingSettings(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    min_positives: Annotated[int, Field(ge=2)] = 3
    max_keyframes: Annotated[int, Field(ge=20, le=200_000)] = 30_000
    negatives: Literal["both", "absent", "random"] = "both"
    text_model: str | None = None
    """The SigLIP model that reads names. By default, the one that the index last used."""
    with_text: bool = False
    """Whether to learn from SigLIP's vectors too, which searching by text then shares."""


class Preset(TrainingSettings):
    """Once validated, every encoder and focus table has its `kind` and all its options."""

    encoders: Annotated[dict[str, Table], Field(min_length=1)]
    focuses: dict[str, Table] = Field(default_factory=dict)
    views: Annotated[dict[str, ViewSettings], Field(min_length=1)]
    locate: str | None = None
    """The focus that gives each score its box. By default the best view's best region does."""

    @field_validator("views", mode="before")
    @classmethod
    def _each_view(cls, views: Any) -> Any:
        if not isinstance(views, dict):
            return views
        return {
            name: validate(ViewSettings, view, f"views.{name}.") for name, view in views.items()
        }

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.focuses.setdefault("whole", {})
        self._apply_with_text()
        for group, base in (("encoders", Encoder), ("focuses", Focus)):
            for name, table in getattr(self, group).items():
                kind = str(table.pop("kind", name))
                options = validate(_find(group, kind, base).options, table, f"{group}.{name}.")
                table.update(options.model_dump(mode="json"), kind=kind)
        views = self.views.values()
        optional = [view.optional for view in views]
        if optional[0] or optional != sorted(optional):
            raise InputError("Optional views must come last, after at least one that is not.")
        pairs = [split(feature) for view in views for feature in view.features]
        asked = [v for t in self.focuses.values() for k, v in t.items() if k.endswith("encoder")]
        for encoder in [encoder for encoder, _ in pairs] + asked:
            if encoder is not None and encoder not in self.encoders:
                raise unknown("encoder in the preset named", encoder, self.encoders)
        for focus in [self.locate, *(focus for _, focus in pairs), *(v.examples for v in views)]:
            if focus is not None and focus not in self.focuses:
                raise unknown("focus in the preset named", focus, self.focuses)
        return self

    def _apply_with_text(self) -> None:
        """A model's stored settings have the view already, and may be changed to lose it."""
        self.encoders.pop(WITH_TEXT, None)
        self.views.pop(WITH_TEXT, None)
        if self.with_text:
            model = {"model": self.text_model} if self.text_model else {}
            self.encoders[WITH_TEXT] = {"kind": "siglip", **model}
            self.views[WITH_TEXT] = ViewSettings(features=(f"{WITH_TEXT}@whole",))
            for name in [name for name, view in self.views.items() if view.optional]:
                self.views[name] = self.views.pop(name)  # to the end

    def encoder(self, name: str) -> tuple[type[Encoder], Settings]:
        return _with_options("encoders", self.encoders[name], Encoder)

    def focus(self, name: str) -> tuple[type[Focus], Settings]:
        return _with_options("focuses", self.focuses[name], Focus)

    def with_name(self, siglip: Table) -> "Preset":
        """For concepts that have a name. siglip: the settings of the encoder that reads it."""
        table = self.model_dump()
        table["encoders"][NAME] = siglip
        table["focuses"][NAME] = {"kind": "tiles"}
        table["views"][NAME] = {"features": [NAME_FEATURE], "kernel": NAME, "optional": True}
        return load_preset(table)

    @property
    def first_encoder(self) -> str:
        """Its whole-frame features settle weak labels and find similar shots."""
        return next(iter(self.encoders))

    @property
    def stored_encoders(self) -> list[str]:
        """Those whose codes an index keeps. The others' are made from the JPEG when needed."""
        return [name for name in self.encoders if self.encoder(name)[0].stored]

    @property
    def needs_large(self) -> bool:
        return any(self.encoder(name)[0].large for name in self.encoders)

    @property
    def needs_pictures(self) -> bool:
        looks = any(self.focus(name)[0].needs_picture for name in self.focuses)
        return looks or len(self.stored_encoders) < len(self.encoders)

    @property
    def shared_features(self) -> list[str]:
        """The features that are the same for every concept."""
        features = [feature for view in self.views.values() for feature in view.features]
        shared = [each for each in features if not self.focus(split(each)[1])[0].learns]
        return sorted({f"{self.first_encoder}@whole", *shared})


def split(feature: str) -> tuple[str, str]:
    """ENCODER@FOCUS -> (encoder, focus)."""
    encoder, _, focus = feature.partition("@")
    return encoder, focus


def load_preset(preset: str | Path | Table, changes: Mapping[str, Any] | None = None) -> Preset:
    """A built-in preset, a TOML file or its table, with `changes` by dotted name."""
    table = deepcopy(preset) if isinstance(preset, dict) else _read(preset)
    for key, value in (changes or {}).items():
        *path, last = key.split(".")
        inner = table
        for step in path:
            if not isinstance(inner.get(step), dict):
                tables = [name for name, each in inner.items() if isinstance(each, dict)]
                raise InputError(f"Setting {key!r}: {unknown('group of settings', step, tables)}")
            inner = inner[step]
        inner[last] = value
    try:
        return validate(Preset, table)
    except InputError as error:
        place = "" if isinstance(preset, dict) else f"Preset {preset}: "
        raise InputError(f"{place}{error}") from None


def without_name(table: Table) -> Table:
    """The settings that `Preset.with_name` started from."""
    if table["views"].get(NAME, {}).get("kernel") != NAME:
        return table
    plain = deepcopy(table)
    del plain["views"][NAME], plain["encoders"][NAME], plain["focuses"][NAME]
    return plain


def built_in_presets() -> dict[str, Traversable]:
    folder = resources.files("shotindex.conf") / "presets"
    return {file.name.removesuffix(".toml"): file for file in folder.iterdir()}


def _read(preset: str | Path) -> Table:
    built_in = built_in_presets()
    if preset not in built_in and not Path(preset).is_file():
        raise unknown("preset or preset file", str(preset), built_in)
    try:
        return tomllib.loads(built_in.get(str(preset), Path(preset)).read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{preset} is not valid TOML in UTF-8: {error}.") from None


def _find(group: str, kind: str, base: type[Any]) -> Any:
    """The encoder or focus that the file `kind` in the package `group` defines."""
    package = import_module(f"shotindex.{group}")
    kinds = {module.name for module in pkgutil.iter_modules(package.__path__)} - {"base"}
    if kind in kinds:
        module = import_module(f"{package.__name__}.{kind}")
        for _, member in inspect.getmembers(module, inspect.isclass):
            own = member.__module__ == module.__name__
            if own and issubclass(member, base) and not inspect.isabstract(member):
                return member
    raise unknown(f"kind of {base.__name__.lower()}", kind, kinds - {kind})


def _with_options(group: str, table: Table, base: type[Part]) -> tuple[type[Part], Settings]:
    part = _find(group, table["kind"], base)
    return part, part.options(**{key: value for key, value in table.items() if key != "kind"})

"""The base of every group of settings."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from shotindex.errors import InputError, unknown


class Settings(BaseModel):
    """Frozen, and strict about names, so that a misspelt setting is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Group = TypeVar("Group", bound=Settings)


def validate(group: type[Group], table: Any, prefix: str = "") -> Group:
    """The settings in `table`, or an InputError that names the first wrong one after `prefix`."""
    try:
        return group.model_validate(table)
    except ValidationError as error:
        problems = error.errors()
        problem = next(
            (each for each in problems if each["type"] == "extra_forbidden"), problems[0]
        )
        name = prefix + ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise unknown("setting", name, (prefix + each for each in group.model_fields)) from None
        found = "missing" if problem["type"] == "missing" else repr(problem["input"])
        raise InputError(f"The setting {name} is {found}. {problem['msg']}.") from None

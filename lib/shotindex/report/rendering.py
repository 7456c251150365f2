"""The templates, and the filters that they use. Everything that goes into them is escaped."""

import posixpath
from functools import cache

import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from shotindex.messages import counted
from shotindex.report.pictures import picture


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader(
            [PackageLoader("shotindex.report", each) for each in ("templates", "shared")]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "clock": _clock,
        "counted": counted,
        "percent": _percent,
        "figure": _figure,
        "file_name": posixpath.basename,
        "picture": picture,
    }
    environment.tests["known"] = pd.notna
    return environment


def _figure(value: float | None, form: str = ".3f") -> str:
    return "–" if pd.isna(value) else format(value, form)


def _percent(share: float) -> str:
    """With decimals only where it has them."""
    return f"{round(100 * share, 2):g}%"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"

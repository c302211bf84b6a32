"""Renders self-contained HTML pages. Everything given to a template is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from cutis.version import __version__


def number(value: float) -> str:
    """About three significant figures, which is as much as a photo supports."""
    size = abs(value)
    decimals = 0 if isinstance(value, int) or size == 0 else sum(size < step for step in (100, 10, 1))
    return f"{value:z,.{decimals}f}"


def label(name: str) -> str:
    """A name such as `left_crows_feet` in words."""
    return name.replace("_", " ").replace("crows", "crow's").capitalize()


def sentence(reason: str) -> str:
    return f"{reason[0].upper()}{reason[1:]}."


@cache
def environment(*packages: str) -> Environment:
    """The templates of these packages, with escaping on and the filters above."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in packages]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": number, "label": label, "sentence": sentence}
    return templates


def render_page(template: str, **context: Any) -> str:
    return environment("cutis.report").get_template(template).render(version=__version__, **context)

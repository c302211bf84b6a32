"""Writes reference.md from the docstrings of the public names: `python docs/reference.py`."""

import inspect
import re
import textwrap
from pathlib import Path

import cutis

PAGE = Path(__file__).with_suffix(".md")
STUB = Path(cutis.__file__).with_suffix(".pyi")
INTRODUCTION = """# Python reference

Every name here is imported from `cutis`, and `help(cutis.analyze)` shows the same text. The examples assume
`import cutis`. This page is generated from the docstrings by `python docs/reference.py`."""
# Values cannot have docstrings of their own.
VALUES = {
    "CATALOGUE": "A dictionary of every `Measure` by name. [Measures](measures.md) lists them.",
    "__version__": "The release, as text.",
}
HEADING = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n", re.MULTILINE)
ENTRY = re.compile(r"^([\w*, ]+): (.*(?:\n +.*)*)", re.MULTILINE)


def topics():
    """The public names under each comment of the stub."""
    parts = re.findall(r"^# ([A-Z].*)\n([^#]*)", STUB.read_text(encoding="utf-8"), re.MULTILINE)
    return {title: re.findall(r" as (\w+)", imports) for title, imports in parts}


def sections(value):
    """A Google-style docstring's sections by title. The opening text has the title ""."""
    opening, *rest = HEADING.split(inspect.cleandoc(value.__doc__ or ""))
    bodies = (textwrap.dedent(body).strip() for body in rest[1::2])
    return {"": opening.strip(), **dict(zip(rest[::2], bodies, strict=True))}


def example(body):
    return re.sub(r"^(>>>|\.\.\.) ?", "", body, flags=re.MULTILINE)


def call(name, function):
    """The signature without annotations. Only simple defaults are spelled out."""
    parameters = []
    for each in inspect.signature(function).parameters.values():
        simple = each.default is each.empty or isinstance(each.default, str | int | float | None)
        if each.name != "self":
            parameters.append(each.replace(annotation=each.empty, default=each.default if simple else ...))
    text = f"{name}{inspect.Signature(parameters)}".replace("Ellipsis", "...")
    return "```text\n" + textwrap.fill(text, 100, subsequent_indent="    ") + "\n```"


def describe(name, value, level="###"):
    yield f"{level} `{name}`"
    if name in VALUES:
        yield VALUES[name]
        return
    found = sections(value)
    if not inspect.isclass(value) or "Args" in found:
        yield call(name, value)
    yield found.pop("")
    for title, body in found.items():
        if title.startswith("Example"):
            yield f"```python\n{example(body)}\n```"
        elif title in ("Returns", "Yields"):
            yield f"**{title}:** {body}"
        else:
            entries = (f"- `{key}`: {' '.join(text.split())}" for key, text in ENTRY.findall(body))
            yield f"**{title}**\n\n" + "\n".join(entries)
    if inspect.isclass(value):
        for key, member in vars(value).items():
            if key.startswith("_"):
                continue
            if inspect.isfunction(member) and member.__doc__:
                yield from describe(f"{name}.{key}", member, "####")
            elif isinstance(member, property) and member.__doc__:
                yield f"#### `{name}.{key}`\n\n{sections(member)['']}"


def redrawn():
    parts = [INTRODUCTION]
    for title, names in topics().items():
        parts.append(f"## {title}")
        for name in names:
            parts += describe(name, getattr(cutis, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(redrawn(), encoding="utf-8")

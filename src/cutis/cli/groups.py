"""Lets commands share a group of options, which is declared once as the parameters of a function."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

Command = Callable[..., None]


def option_group(
    name: str, build: Callable[..., Any], leave_out: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Replaces the command's parameter `name` with the options that `build` declares.

    The command receives the result of `build` as `name`. Options in `leave_out` are not offered, and keep
    their defaults. An option that both the command and `build` declare is offered once and given to both.
    """
    shared = {key: each for key, each in signature(build).parameters.items() if key not in leave_out}

    def decorate(command: Command) -> Command:
        own = {key: each for key, each in signature(command).parameters.items() if key != name}

        @wraps(command)
        def with_group(**given: Any) -> None:
            built = build(**{key: given[key] for key in shared})
            command(**{key: given[key] for key in own}, **{name: built})

        # Typer finds a command's options in its signature and annotations.
        offered = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (own | shared | own).values()]
        with_group.__signature__ = Signature(offered)  # type: ignore[attr-defined]
        with_group.__annotations__ = {each.name: each.annotation for each in offered}
        return with_group

    return decorate

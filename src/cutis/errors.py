"""Errors that a user can correct. Each message says how."""

from collections.abc import Iterator
from contextlib import contextmanager


class CutisError(Exception):
    """The base class of every error that cutis raises on purpose."""


class UsageError(CutisError, ValueError):
    """The call is wrong: an option, a table or a model folder. The command exits with 2."""


class PhotoError(CutisError):
    """One photo cannot be used. A batch goes on without it, and the command exits with 1.

    Attributes:
        code: A stable name for the cause, such as `no_face`.
        reason: The cause and what to do about it, in words.
    """

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turns a failed import inside the block into advice that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{error.name} is not installed: in the cutis folder, run pip install '.[{extra}]'"
        ) from error

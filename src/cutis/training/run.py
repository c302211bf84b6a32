"""Takes a job through its photos, and keeps the reason for each that it could not use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from cutis.batch.pool import attempt, run_each
from cutis.errors import PhotoError

Item = TypeVar("Item")
Result = TypeVar("Result")


def _silently(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Run:
    workers: int | None = 1
    on_progress: Callable[[str, int, int], None] = _silently  # The stage, the work done, and all of it.
    refused: dict[str, str] = field(default_factory=dict)

    def each(
        self,
        stage: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        name: Callable[[Item], str] = attrgetter("name"),
    ) -> list[tuple[Item, Result]]:
        """Each usable item with its result, in order. One worker is this process itself."""
        self.on_progress(stage, 0, len(items))
        in_turn = ((item, attempt(function, item)) for item in items)
        results = []
        for done, (item, result) in enumerate(
            in_turn if self.workers == 1 else run_each(function, items, self.workers), 1
        ):
            if isinstance(result, PhotoError):
                self.refused[name(item)] = result.reason
            else:
                results.append((item, result))
            self.on_progress(stage, done, len(items))
        return results

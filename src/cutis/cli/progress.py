"""What a command shows while it works: the progress bar, and each photo's result."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the number done and the total. One item alone gets no bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Lines for a terminal are printed above the bar; lines for a pipe must reach it untouched.
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty())
    task = bar.add_task(description, total=None)

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if total > 1:
            bar.start()

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """As `progress_bar`, for work in stages. The function takes the stage's name first."""
    bars: dict[str, Callable[[int, int], None]] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            if done == total:  # The end of a stage may be reported twice.
                return
            stack.close()
            bars[stage] = stack.enter_context(progress_bar(stage))
        bars[stage](done, total)
        if done == total:
            stack.close()
            bars.clear()

    with ExitStack() as stack:
        yield show


def print_result(
    result: Mapping[str, Any], summary: Callable[[Mapping[str, Any]], str], as_json: bool
) -> None:
    """Prints one result. A refusal goes to standard error and, with `as_json`, also among the results."""
    if result["status"] == "refused":
        print(summary(result), file=sys.stderr)
    if as_json:
        print(json.dumps(result), flush=True)
    elif result["status"] == "ok":
        print(summary(result))

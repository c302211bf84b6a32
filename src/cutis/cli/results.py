"""Prints each photo's result as it comes."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any


def print_result(
    result: Mapping[str, Any], summary: Callable[[Mapping[str, Any]], str], as_json: bool
) -> None:
    """A refusal is told on standard error. With `as_json` it has its line among the results too."""
    if result["status"] == "refused":
        print(summary(result), file=sys.stderr)
    if as_json:
        print(json.dumps(result), flush=True)
    elif result["status"] == "ok":
        print(summary(result))

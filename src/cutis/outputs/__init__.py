"""The one way to write results, which never replaces a file that cutis did not write or that was edited."""

from cutis.outputs.output import Output, check_not_input
from cutis.outputs.scratch import locked, scratch_folder

__all__ = ["Output", "check_not_input", "locked", "scratch_folder"]

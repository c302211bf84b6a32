"""Reading a trial's spreadsheet. A table that can be read in two ways is refused, with the choice to make."""

from cutis.study.manifest.read import Manifest, read_manifest

__all__ = ["Manifest", "read_manifest"]

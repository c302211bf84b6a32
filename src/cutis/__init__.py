"""Measure a face from a photograph, offline.

Everything that a program needs is imported from here. Start with `analyze`, `Study`, `simulate` or
`appraise_cleft`. docs/reference.md describes every name.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that `cutis --help` starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

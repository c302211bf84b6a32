"""The efficacy report of a study."""

"""The page, animation and perception sheet of a simulation."""

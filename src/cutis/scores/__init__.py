"""A score from 0 to 100 for each concern, from finished measures and a reference population."""

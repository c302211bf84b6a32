"""The seeded recipe behind the shipped detectors: `python -m cutis.training.shipped`."""

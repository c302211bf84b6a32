"""The catalogue of measures, and how each is computed."""

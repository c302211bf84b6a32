"""The one place that runs a model."""

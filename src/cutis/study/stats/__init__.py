"""The statistics of a trial. Each module takes and returns tidy tables."""

"""From a trial's manifest to its statistics."""

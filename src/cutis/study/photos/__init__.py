"""From a trial's photos to values that can be compared between visits."""

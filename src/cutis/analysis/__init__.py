"""From one photo to one result, and from many to many."""

"""Labels, in the formats that labelling tools write."""

"""`cutis train`: from labelled photos to a model folder."""

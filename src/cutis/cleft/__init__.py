"""Cleft lip appraisal: a face is compared with its own normalised version."""

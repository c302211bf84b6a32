"""Uploaded studies: their files, and the process that runs them."""

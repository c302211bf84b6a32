"""Runs a job over many photos: on a pool of processes or on a cluster, with a folder for each result."""

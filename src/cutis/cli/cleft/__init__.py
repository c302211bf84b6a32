"""What `cutis cleft` and `cutis evaluate --ratings` are built from."""

"""`cutis demo`: renders skin and a small trial, and takes them through every kind of report."""

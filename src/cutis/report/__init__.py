"""Pages, overlays, plots and exported files."""

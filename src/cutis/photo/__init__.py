"""Decoding, colour, the chart and skin optics."""

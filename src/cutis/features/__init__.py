"""Detectors of pores, acne, spots and wrinkles, and the renderer that trains them."""

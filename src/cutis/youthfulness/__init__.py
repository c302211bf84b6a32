"""The Skin Youthfulness Index: its equations, its reference file, and the scoring of finished measures."""

"""The shapes that people draw on photos, and LabelMe's files of them."""

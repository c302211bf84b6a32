"""Landmarks, pose, scale, regions, skin mask and capture quality."""

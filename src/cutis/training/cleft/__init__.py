"""Recipes for the shipped cleft normalisers and their reference figures."""

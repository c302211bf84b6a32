"""Puts features with known masks on skin, by their pigments and their relief.

Parameters are drawn (`lesions`, `pores`, `lines`, `clutter`, `light`), applied (`scene.paint`) and recorded
(`scene.record`) in three steps. `plant.plant` does all three.
"""

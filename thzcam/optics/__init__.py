"""Diffraction, the model of the bench, and the mask families."""

"""The learned priors: a general denoiser, and the generators of the published methods."""

"""The choices of `reconstruct`."""

DEFAULT_METHOD = "deepinit-pnp"
PUBLISHED_METHODS = ("deepinit", "drgd", "rk", "wf", "twf", "spectral")
METHODS = (DEFAULT_METHOD, "tv", *PUBLISHED_METHODS)
SCENES = ("auto", "real", "complex")
DEVICES = ("auto", "cpu", "cuda")

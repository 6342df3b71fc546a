"""The choices of `reconstruct`."""

DEFAULT_METHOD = "deepinit-pnp"
PUBLISHED_METHODS = ("deepinit", "drgd", "rk", "wf", "twf", "spectral")
METHODS = (DEFAULT_METHOD, "tv", *PUBLISHED_METHODS)
METHODS_WITH_PRIOR = (DEFAULT_METHOD, "deepinit", "drgd")
SCENES = ("auto", "real", "complex")
DEVICES = ("auto", "cpu", "cuda")

"""The registry of methods. It imports nothing heavy, so that `--help` can list them."""

from typing import NamedTuple


class Method(NamedTuple):
    """A published method is a start and then a solver, named as in `solving`."""

    published: bool = True
    start: str | None = None  # None lets the user choose.
    solver: str | None = None
    uses_prior: bool = False


DEFAULT_METHOD = "deepinit-pnp"
METHODS = {
    DEFAULT_METHOD: Method(published=False, uses_prior=True),
    "tv": Method(published=False),
    "deepinit": Method(start="generative", solver="rk", uses_prior=True),
    "drgd": Method(start="generative", uses_prior=True),
    "rk": Method(solver="rk"),
    "wf": Method(solver="wf"),
    "twf": Method(solver="twf"),
    "spectral": Method(start="spectral"),
}
SCENES = ("auto", "real", "complex")
DEVICES = ("auto", "cpu", "cuda")

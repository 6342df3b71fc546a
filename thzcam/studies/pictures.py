"""The test pictures of Reiche and Jung's experiments, which the generators never saw."""

from thzcam.errors import InputError
from thzcam.retrieval.training.phantoms import shepp_logan_phantoms
from thzcam.storage.files import StrPath
from thzcam.storage.mnist import read_mnist
from thzcam.studies.study import Pictures

COUNT, SHAPE = 5, (28, 28)


def unseen_pictures(mnist: StrPath | None) -> Pictures:
    """Each data set under the name of its generator."""
    phantoms = {"shepp-logan": shepp_logan_phantoms(COUNT, seed=1)}  # 0 drew the training set.
    if mnist is None:
        return phantoms
    digits = read_mnist(mnist, "test")[:COUNT]
    if len(digits) < COUNT:
        raise InputError(f"A study needs {COUNT} test digits, but {mnist} holds {len(digits)}.")
    return {"mnist": digits} | phantoms

import math

import numpy as np
import pytest

import thzcam


class Wafer(thzcam.Modulator):
    """Remembers what it was told."""

    def __init__(self):
        self.shown, self.closed = [], False

    def show(self, mask):
        self.shown.append(mask.copy())

    def close(self):
        self.closed = True


class Counter(thzcam.Detector):
    """Reads the number of open pixels."""

    def __init__(self, wafer):
        self.wafer, self.reads, self.gain = wafer, 0, 1

    def read(self):
        self.reads += 1
        return thzcam.Reading(self.gain * float(np.sum(self.wafer.shown[-1])), math.nan)

    def settings(self):
        return {"gain": self.gain}


@pytest.fixture
def camera(optics):
    """A camera of a lab's own devices."""
    return thzcam.Camera(optics, wafer := Wafer(), Counter(wafer))


@pytest.fixture
def staged():
    with thzcam.Camera.open("sim") as camera:
        yield camera


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.h5"


@pytest.fixture
def stop_after():
    """The options that stop a run once it has this many more readings."""

    def options(readings):
        seen = []
        return {"on_reading": lambda *r: seen.append(r), "stop": lambda: len(seen) >= readings}

    return options

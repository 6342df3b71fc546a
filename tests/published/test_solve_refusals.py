import numpy as np
import pytest

import thzcam

GOOD = {"matrix": np.ones((6, 4)), "intensities": np.ones(6)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "tfw"}, "Unknown method 'tfw'"),
        ({"matrix": np.ones(6)}, "a row for each intensity"),
        ({"matrix": np.ones((0, 4)), "intensities": []}, "a row for each intensity"),
        ({"matrix": [[1, 2], [3]]}, "one length"),
        ({"matrix": "masks.npy"}, "array of numbers"),
        ({"matrix": np.full((6, 4), np.nan)}, "finite"),
        ({"matrix": np.zeros((6, 4))}, "not only zeros"),
        ({"intensities": np.ones(5)}, r"shape \(6,\), not \(5,\)"),
        ({"intensities": [1, 1, np.nan, 1, 1, 1]}, "1 of 6"),
        ({"intensities": np.ones(6) * 1j}, "must be real"),
        ({"background": [1, 2]}, "background must have the shape"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"start": "spectrum"}, "Did you mean 'spectral'"),
        ({"start": np.ones(3)}, "start must have the shape"),
        ({"start": np.ones(4) * 1j, "real": True}, "must be real"),
        ({"method": "deepinit", "start": "random"}, "start of its own"),
        ({"method": "drgd", "shape": (3, 2)}, "4 pixels"),
        ({"method": "drgd", "shape": (-2, -2)}, "shape cannot be"),
        ({"method": "drgd", "matrix": np.ones((6, 5))}, "Give shape="),
        ({"method": "drgd", "prior": "minst"}, "Did you mean 'mnist'"),
        ({"iteration": 5}, "Did you mean 'iterations'"),
        ({"method": "wf", "clip": True}, "Unknown option of wf 'clip'"),
        ({"method": "rk", "clip": True}, "real=True"),
        ({"method": "rk", "clip": "maybe", "real": True}, "valid boolean"),
        ({"real": 2}, "valid boolean"),
        ({"iterations": 2.5}, "valid integer"),
        ({"step": np.nan}, "finite number"),
        ({"lower_bound": 6}, "below upper_bound"),
        ({"preprocessing": "gaussian"}, "variance="),
        ({"variance": 1.0}, "variance="),
        ({"preprocessing": "poison"}, "Did you mean 'poisson'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(thzcam.InputError, match=message):
        thzcam.solve(**GOOD | change)

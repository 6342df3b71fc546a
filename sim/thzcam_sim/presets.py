"""The ready-made benches: `sim`, with any of the variants and scenes after colons."""

from typing import Any

import tomlkit

from thzcam.errors import require_choice
from thzcam_sim.scenes import SCENES

_VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "realistic": {
        "optics": {"gain": None},
        "sim": {
            "phase_deg": 35.0,
            "drift": 0.05,
            "lag": 0.15,
            "spike_rate": 0.02,
            "echo": [0.24, 0.18],
            "ripple": 0.15,
            "shift_mm": [0.3, -0.4],
            "rotation_deg": 3.0,
            "optics": {
                "standoff_mm": 11.2,
                "gain": -2e-7,
                "offset": 2e-5,
                "saturation": 0.25,  # The open, empty beam reads a tenth too low.
                "leak": [0.19, 0.04],
                "blur_mm": 0.18,
                "beam_waist_mm": 13.0,
                "beam_centre_mm": [0.5, -0.4],
                "beam_tilt_deg": [1.1, -0.4],
                "beam_radius_mm": -240.0,
                "detector_mode_mm": 12.5,
            },
        },
    },
    "realtime": {"sim": {"mask_time_ms": 20.0}},
    "triggered": {"acquisition": {"rate_hz": 10_000}},
    "moving": {"sim": {"speed_mm_per_reading": [0.0, 0.001]}},
    "swinging": {"sim": {"swing_deg": 15.0}},
    "turning": {"sim": {"turn_deg_per_reading": 0.1}},
    "chopped-projector": {"optics": {"chopped": "projector"}},
    "no-holder": {"optics": {"holder": "none"}},
}


def bench_tables(variants: str = "") -> dict[str, dict[str, Any]]:
    """The tables of a simulated bench file, for words such as "realistic:star"."""
    tables: dict[str, dict[str, Any]] = {
        "optics": {
            "shape": [28, 28],
            "pixel_mm": 0.5,
            "wavelength_mm": 0.856,
            "standoff_mm": 10.0,
            "detector_mm": 175.0,
            "gain": 1e-7,
            "chopped": "source",
            "holder": "opaque",
        },
        "modulator": {"driver": "sim"},
        "detector": {"driver": "sim"},
        "stage": {"driver": "sim", "limits_mm": [0.0, 80.0], "reference_mm": 10.0, "direction": 1},
        "sim": {"scene": "stencil"},
    }
    for word in filter(None, variants.lower().split(":")):
        require_choice("variant of the simulator", word, [*_VARIANTS, *SCENES])
        for name, changes in _VARIANTS.get(word, {"sim": {"scene": word}}).items():
            merged = tables.get(name, {}) | changes
            tables[name] = {k: v for k, v in merged.items() if v is not None}
    return tables


def bench_text(variants: str = "") -> str:
    return tomlkit.dumps(bench_tables(variants))

"""What the modulators share that work by lighting a wafer."""

from abc import abstractmethod
from dataclasses import asdict, fields
from inspect import signature
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.devices import Modulator
from thzcam.errors import require_choice
from thzcam.optics.masks import Masks
from thzcam.validation import build
from thzcam_drivers.layout import Layout, Tiles

Milliseconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class LightModulator(Modulator):
    """A subclass takes a `layout` beside its own keys, and displays what `_light` gives."""

    def __init__(self, layout: Layout | None, latency_ms: float) -> None:
        self._layout, self._latency_ms = layout or Layout(), latency_ms

    @classmethod
    def from_bench(cls, bench: Bench, table: str) -> Self:
        options = dict(bench.devices[table].options)
        layout_keys = {field.name for field in fields(Layout)}
        for key in options:
            known = layout_keys | signature(cls).parameters.keys() - {"layout"}
            require_choice(f"key of [{table}]", key, known)
        layout = build(Layout, {k: options.pop(k) for k in layout_keys & options.keys()}, table)
        modulator = build(cls, options | {"layout": layout}, table)
        try:
            modulator._light(np.zeros(bench.optics.shape, np.int8))  # Does it fit?
        except BaseException:
            modulator.close()
            raise
        return modulator

    @abstractmethod
    def display_px(self) -> tuple[int, int]:
        """The display's rows and columns."""

    def settings(self) -> dict[str, Any]:
        return asdict(self._layout) | {"display_px": self.display_px()}

    def latency_s(self) -> float:
        return self._latency_ms / 1000

    def _light(self, masks: Masks) -> Tiles:
        return self._layout.light(np.asarray(masks), self.display_px())

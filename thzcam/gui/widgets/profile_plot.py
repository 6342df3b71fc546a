"""The leading map along the line that lies on it, with a band of ± 1σ."""

import numpy as np

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.result_view import ResultView
from thzcam.results.data import UNCERTAINTY_OF
from thzcam.results.measuring.profiles import steps_along


class ProfilePlot(CurvePlot):
    def __init__(self, theme: Theme, maps: ResultView) -> None:
        super().__init__(theme, "Along the line (mm)")
        self._maps = maps
        maps.drawn.connect(self._follow)
        maps.handles.moving.connect(self._follow)

    def _follow(self) -> None:
        maps, name, ends = self._maps, self._maps.leading, self._maps.handles.line()
        if (result := maps.result) is None or not maps.handles.has_line:
            self.draw()
            return
        along_mm, points_mm = steps_along(result.grid, *ends, per_pixel=1)
        sd = result.maps.get(UNCERTAINTY_OF[name], np.zeros_like(result.image))
        with np.errstate(invalid="ignore"):
            self.draw(
                along_mm, *result.grid.interpolated(np.stack([result.maps[name], sd]), points_mm)
            )
        self.axes.setXRange(0, along_mm[-1])
        self.axes.setYRange(*maps.left.bar.levels())

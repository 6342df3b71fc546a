"""The difference between two parts, and the places in which it is beyond chance."""

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, row
from thzcam.gui.widgets.map_view import MapView
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.table import TextTable
from thzcam.results.data import MAP_UNITS


class ComparisonCard(Card):
    def __init__(self, theme: Theme, maps: ResultView) -> None:
        self._maps, self.difference = maps, MapView(theme)
        self.spots = TextTable(theme, ("Changed at", "Area", "By up to"), 0)
        super().__init__(
            "Difference: the other less the good one", body := row(self.difference, self.spots)
        )
        body.setStretch(0, 1)
        body.setStretch(1, 1)
        self.difference.follow(maps.left)
        maps.left.follow(self.difference)
        maps.drawn.connect(self._follow)

    def _follow(self) -> None:
        if comparison := self._maps.comparison:
            self.difference.draw(comparison.panels["difference"], comparison.other.grid)
            self.difference.outline(comparison.outlines_mm)
            unit = MAP_UNITS[comparison.of]
            self.spots.fill(
                [
                    (f"x {x:z.1f} mm, y {y:z.1f} mm", f"{area:.3g} mm²", f"{by:+.2g} {unit}")
                    for (y, x), area, by in comparison.spots
                ]
            )

"""Two maps of a result or a comparison side by side, and the values under the cursor."""

from collections.abc import Mapping
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Choice, Label, row
from thzcam.gui.widgets.map_handles import MapHandles
from thzcam.gui.widgets.map_view import MapView
from thzcam.results.comparing.comparison import Comparison
from thzcam.results.data import MAP_UNITS, UNCERTAINTY_OF, MapName
from thzcam.results.export.panels import Panel, panels_of
from thzcam.results.grid import Grid, Point
from thzcam.results.result import Result

_HINT = "Scroll to zoom, drag to pan, drag the colour bar's marks. A double click resets."


class ResultView(QWidget):
    """The left-hand map leads: the handles, the measurements and the headline are its own."""

    drawn = Signal()

    def __init__(self, theme: Theme, when_empty: str) -> None:
        super().__init__()
        self.result: Result | None = None
        self.comparison: Comparison | None = None
        self._panels: dict[str, Panel] = {}
        self._offered: list[tuple[str, str]] = []
        self._place: Point | None = None
        self._when_empty = when_empty
        self.left, self.right = MapView(theme), MapView(theme)
        self.handles, self.readout = MapHandles(self.left), Label(look="muted").yielding()
        self.first = Choice((), "The left-hand map, which is the one that is measured")
        self.second = Choice((), "The right-hand map")
        self.first.setPlaceholderText("Transmission")
        self.second.setPlaceholderText("No other map")
        heads, maps = row(), row(self.left, self.right)
        for index, choice in enumerate((self.first, self.second)):
            choice.setMinimumContentsLength(24)
            choice.activated.connect(self._draw)
            heads.addLayout(row(None, choice, None), 1)
            maps.setStretch(index, 1)
        self._card = card = Card("", heads, maps, self.readout)
        card.body.setStretch(1, 1)
        self.setLayout(row(card))
        for view, other in ((self.left, self.right), (self.right, self.left)):
            view.pointed.connect(self._read_at)
            view.follow(other)
        self.show_result(None)

    @property
    def leading(self) -> MapName:
        return cast(MapName, self.first.currentData() if self.result else "image")

    def add_below(self, part: QWidget) -> None:
        self._card.body.insertWidget(2, part)

    def frame(self, grid: Grid) -> None:
        """Lay out the empty axes for a bench."""
        if not self._panels:
            for view in (self.left, self.right):
                view.frame(grid)

    def dragged_ranges(self) -> dict[str, tuple[float, float]]:
        shown = (self.first.currentData(), self.left), (self.second.currentData(), self.right)
        return {name: view.dragged_range for name, view in shown if name and view.dragged_range}

    def show_result(
        self, result: Result | None, limits: Mapping[str, tuple[float, float]] | None = None
    ) -> None:
        self.result, self.comparison = result, None
        self._panels = panels_of(result) if result else {}
        for name, shared in (limits or {}).items():
            if name in self._panels:
                self._panels[name] = self._panels[name]._replace(limits=shared)
        if result:
            lead = result.leading_map
            names = sorted(self._panels, key=lambda name: (name != lead, name != "image"))
            self._offer([name for name in names if name in UNCERTAINTY_OF], names[1:] + names[:1])
        self._draw()

    def show_comparison(self, comparison: Comparison) -> None:
        self.result, self.comparison, self._panels = None, comparison, comparison.panels
        self._offer(["good", "other", "difference"], ["other", "difference", "good"])
        self._draw()

    def _offer(self, left: list[str], right: list[str]) -> None:
        """What was chosen stays, for as long as the same maps are on offer."""
        if (offered := [(name, self._panels[name].title) for name in right]) != self._offered:
            self._offered = offered
            for choice, names in ((self.first, left), (self.second, right * (len(right) > 1))):
                choice.clear()
                for name in names:
                    choice.addItem(self._panels[name].title, name)
                choice.setCurrentIndex(0)

    def _draw(self) -> None:
        subject = self.comparison.other if self.comparison else self.result
        for choice, view in ((self.first, self.left), (self.second, self.right)):
            choice.setEnabled(subject is not None and choice.count() > 0)
            if subject and (name := choice.currentData()):
                view.draw(self._panels[name], subject.grid)
                view.outline(
                    self.comparison.outlines_mm if self.comparison and name != "good" else []
                )
            else:
                view.clear()
        self.handles.set_visible(self.result is not None)
        self._read_at(self._place)
        self.drawn.emit()

    def _read_at(self, place: Point | None) -> None:
        self._place = place
        if not (place and self._panels and (pixel := self.left.grid.pixel_at(place))):
            self.readout.setText(_HINT if self._panels else self._when_empty)
            return
        words = [f"x {place[1]:.2f} mm, y {place[0]:.2f} mm"]
        for name, panel in self._panels.items():
            value = f"{panel.values[pixel]:.3f}"
            if self.comparison:
                words.append(f"{name} {value}")
            elif name in UNCERTAINTY_OF:
                doubt = self._panels.get(UNCERTAINTY_OF[name])
                error = f" ± {doubt.values[pixel]:.3f}" if doubt else ""
                words.append(f"{value}{error} {MAP_UNITS[name]}".strip())
        self.readout.setText("   ·   ".join(words))

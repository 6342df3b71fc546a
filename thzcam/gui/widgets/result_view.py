"""A result's maps side by side, the values under the cursor, and a profile along a line."""

from PySide6.QtWidgets import QWidget

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Choice, Label, row
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.map_view import MapView
from thzcam.optics.model import Optics
from thzcam.results.export.panels import Panel, panels_of
from thzcam.results.line_profile import Place, line_profile, pixel_at
from thzcam.results.result import Result

_UNCERTAINTY_OF = {
    "image": "uncertainty",
    "phase": "phase_uncertainty",
    "thickness_mm": "thickness_uncertainty_mm",
}
_HINT = "Point at a map to read it. Drag the line or its ends for a profile."


class ResultView(QWidget):
    """The maps. A page places `profile_card` where it has room."""

    def __init__(self, theme: Theme, when_empty: str) -> None:
        super().__init__()
        self.result: Result | None = None
        self._panels: dict[str, Panel] = {}
        self._place: Place | None = None
        self._when_empty = when_empty
        self.left, self.right = MapView(theme), MapView(theme)
        self.title, self.readout = Label(look="heading").yielding(), Label(look="muted").yielding()
        self.second = Choice((), "What the right-hand map shows")
        self.second.setMinimumContentsLength(20)
        self.second.activated.connect(self._draw)
        heads, maps = row(self.title, row(self.second, None)), row(self.left, self.right)
        for layout in (heads, maps):
            layout.setStretch(0, 1)
            layout.setStretch(1, 1)
        card = Card("", heads, maps, self.readout)
        card.body.setStretch(1, 1)
        self.setLayout(row(card))
        self.profile = CurvePlot(theme, "Along the line (mm)")
        self.profile_card = Card("Profile", self.profile, beside=())
        self.profile_card.title.yielding()
        for view in (self.left, self.right):
            view.pointed.connect(self._read_at)
            view.line_moved.connect(self._draw_profile)
        self.show_result(None)

    def frame(self, optics: Optics) -> None:
        """Lay out the empty axes for a bench."""
        if self.result is None:
            for view in (self.left, self.right):
                view.frame(optics.shape, optics.pixel_mm)

    def show_result(self, result: Result | None) -> None:
        self.result, self._panels = result, panels_of(result) if result else {}
        others = sorted(set(self._panels) - {"image"}, key=_order)
        if others != [self.second.itemData(index) for index in range(self.second.count())]:
            self.second.clear()
            for name in others:
                self.second.addItem(self._panels[name].title, name)
        self.second.setEnabled(bool(others))
        self.second.setPlaceholderText(
            "" if others else "No uncertainty" if result else "Uncertainty"
        )
        self._draw()

    def _profiled(self) -> tuple[str, MapView]:
        """The line lies on the phase or the thickness if that is shown, and else on the image."""
        second = self.second.currentData()
        return (second, self.right) if second in _UNCERTAINTY_OF else ("image", self.left)

    def _draw(self) -> None:
        for name, view in (("image", self.left), (self.second.currentData(), self.right)):
            if self.result and name:
                with_line = view is self._profiled()[1]
                view.draw(self._panels[name], self.result.optics.pixel_mm, with_line=with_line)
            else:
                view.clear()
        self.title.setText(self._panels["image"].title if self.result else "Transmission")
        self._draw_profile()
        self._read_at(self._place)

    def _draw_profile(self) -> None:
        if self.result is None:
            self.profile.draw()
            self.profile_card.title.setText("Profile")
            return
        name, view = self._profiled()
        pixel_mm, panel = self.result.optics.pixel_mm, self._panels[name]
        doubt = self._panels.get(_UNCERTAINTY_OF[name])
        spread = doubt and line_profile(doubt.values, pixel_mm, *view.line())[1]
        along_mm, values = line_profile(panel.values, pixel_mm, *view.line())
        self.profile.draw(along_mm, values, spread)
        self.profile.axes.setXRange(0, along_mm[-1])
        if name == "image":
            self.profile.axes.setYRange(*view.image.getLevels())
        else:
            self.profile.axes.enableAutoRange("y")
        self.profile_card.title.setText("Profile" if name == "image" else f"Profile: {panel.title}")

    def _read_at(self, place: Place | None) -> None:
        self._place, result = place, self.result
        pixel = result and place and pixel_at(result.image.shape, result.optics.pixel_mm, place)
        if not (pixel and place):
            self.readout.setText(_HINT if result else self._when_empty)
            return
        words = [f"x {place[0]:.2f} mm, y {place[1]:.2f} mm"]
        for name, unit in (("image", ""), ("phase", " rad"), ("thickness_mm", " mm")):
            if name in self._panels:
                doubt = self._panels.get(_UNCERTAINTY_OF[name])
                error = f" ± {doubt.values[pixel]:.3f}" if doubt else ""
                words.append(f"{self._panels[name].values[pixel]:.3f}{error}{unit}")
        self.readout.setText("   ·   ".join(words))


def _order(name: str) -> tuple[bool, bool, str]:
    """Thickness, which was asked for, comes first, then phase, then the uncertainties."""
    return name not in _UNCERTAINTY_OF, name != "thickness_mm", name

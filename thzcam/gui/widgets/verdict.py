"""How far to trust what is shown: its uncertainty, warnings and corrections."""

from collections.abc import Sequence

from PySide6.QtCore import Qt

from thzcam.gui import advice, wording
from thzcam.gui.widgets.basics import Card, Label, Part, row, scrolling
from thzcam.gui.widgets.result_view import ResultView
from thzcam.results.comparing.comparison import Comparison
from thzcam.results.data import MAP_UNITS
from thzcam.results.result import Result

_QUANTITIES = {"image": "transmission", "phase": "phase", "thickness_mm": "thickness"}


class VerdictCard(Card):
    def __init__(self, maps: ResultView, *parts: Part) -> None:
        self._maps, self.final = maps, True
        self.state, self.headline = Label(), Label(look="figure")
        self.meaning, self.facts = Label(look="muted").yielding(), Label(look="muted", wrap=True)
        self.warnings, self.corrections = Label(wrap=True), Label(wrap=True)
        for label in (self.warnings, self.corrections):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.meaning.setToolTip("The rms over the left-hand map of its standard deviation")
        notes = scrolling(self.warnings, self.corrections, None)
        figure = row(self.headline, self.meaning)
        figure.setStretch(1, 1)
        super().__init__("Result", figure, self.facts, *parts, notes, beside=(None, self.state))
        self.body.setStretchFactor(notes, 1)
        maps.drawn.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        if self._maps.comparison:
            self._show_comparison(self._maps.comparison)
        elif self._maps.result:
            self._show_result(self._maps.result)
        else:
            self._show(wording.UNKNOWN, "", "", (), ())
            self.state.say("No image", "plain")

    def _show_result(self, result: Result) -> None:
        rms = result.rms_uncertainty_of(name := self._maps.leading)
        facts = f"{result.readings_used} readings · stand-off {result.optics.standoff_mm:.2f} mm"
        self._show(
            wording.UNKNOWN if rms is None else f"± {rms:.3f} {MAP_UNITS[name]}".strip(),
            "no uncertainty" if rms is None else f"in {_QUANTITIES[name]}",
            f"{_name(result.sample)}\n{facts}".strip(),
            result.warnings,
            [f"Corrected: {text}" for text in result.corrections],
        )

    def _show_comparison(self, comparison: Comparison) -> None:
        names = f"Good: {_name(comparison.good.sample)}\nOther: {_name(comparison.other.sample)}"
        self._show(
            "They differ" if comparison.differs else "No difference",
            "",
            f"{names}\n\n{comparison.verdict}",
            comparison.warnings,
            comparison.corrections,
        )
        if comparison.differs and not comparison.warnings:
            self.state.hide()  # Nothing green may stand beside a part that has failed.

    def _show(
        self, headline: str, meaning: str, facts: str, warnings: Sequence[str], notes: Sequence[str]
    ) -> None:
        self.headline.setText(headline)
        self.meaning.setText(meaning)
        self.facts.setText(facts)
        self.warnings.say("\n\n".join(map(advice.on_warning, warnings)), "warning")
        self.corrections.say("\n\n".join(notes), "plain")
        if warnings:
            self.state.say(wording.counted(len(warnings), "warning"), "warning")
        else:
            self.state.say(
                *(("No warnings", "good") if self.final else ("Unchecked preview", "busy"))
            )


def _name(sample: str) -> str:
    return " ".join(sample[:80].split())

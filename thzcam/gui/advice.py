"""What to do about an error or a warning, in the names of the window's own controls."""

from thzcam.errors import Error

_CHECK = "See “Run the check” in Connect."
_FOR_WARNING = {
    "no-signal": "The step Align shows the signal.",
    "no-modulation": _CHECK,
    "polarity": _CHECK,
    "out-of-step": "See “Wait” in Connect.",
    "out-of-reach": "The stage moves in Align.",
    "moved": "The mode “Continuous” follows a sample that moves.",
    "both-quadratures": "See “Detection” in Connect.",
    "different-scenes": "See “Two runs” in Review.",
    "poor-fit": "See “Averages” in Connect, and the step Calibrate.",
    "too-bright": "See “Empty beam…” in Acquire.",
    "common-level": "See “Empty beam…” in Acquire.",
    "too-few-masks": "See “Count” in Acquire.",
    "phase-undetermined": "See the mode “Amplitude and phase”.",
    "shifts-phase": "See the mode “Amplitude and phase”, or “Scene” in Review.",
    "method": "See “Method”.",
}


def on_error(error: BaseException) -> str:
    """An error's remedy is in a command's words, so it is left out. The banner offers a button."""
    if isinstance(error, Error):
        return error.problem
    return f"thzcam met a fault of its own: {error}. Saved readings are safe. Please report it."


def on_warning(warning: str) -> str:
    return f"{warning} {_FOR_WARNING.get(getattr(warning, 'kind', ''), '')}".strip()

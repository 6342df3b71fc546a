"""Says what the fit of the bench found."""

from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.optics.parameters import GROUPS


def bench_notes(entered: Optics, found: Optics, fitted: list[str]) -> list[Note]:
    """A note for each group of the `fitted` parameters, with the group's name as its kind."""
    down, across = found.beam_tilt_deg
    findings = {
        "standoff": f"a stand-off of {found.standoff_mm:.2f} mm, not {entered.standoff_mm:.2f} mm",
        "leak": f"that {abs(found.leak):.1%} of the amplitude leaks through closed pixels",
        "blur": f"a blur of {found.blur_mm:.2f} mm, which soft edges on the sample would mimic",
        "waist": f"a beam waist of {found.beam_waist_mm:.3g} mm",
        "tilt": f"a beam that is tilted by {down:z.1f}° down and {across:z.1f}° across",
        "curvature": f"a wavefront with a radius of {found.beam_radius_mm:.0f} mm",
        "echo": f"an echo of amplitude {abs(found.echo):.2f} between the sample and the wafer",
        "offset": f"an offset of {found.offset:.3g}",
        "compression": f"a detector that compresses, towards {found.saturation:.3g} at most",
        "exponent": f"a detector that reads intensity to the power {found.response_exponent:.2f}",
    }
    kinds = [group for group, members in GROUPS.items() if {*members} & {*fitted}]
    if found.beam_ripple != entered.beam_ripple:
        findings["ripple"] = f"a beam that is uneven by {found.transfer.ripple_rms:.0%}"
        kinds.append("ripple")
    return [Note(f"The readings show {findings[kind]}: allowed for that.", kind) for kind in kinds]

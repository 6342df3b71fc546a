"""Everything that is settled before a method runs: the faults, the bench and the kind of scene."""

from dataclasses import replace

from thzcam.imaging.correct.bench_choice import BenchChoice
from thzcam.imaging.correct.bench_fit import Critic
from thzcam.imaging.correct.faults import Corrected, find_faults, with_entered_echo
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.phase_signs import PhaseSigns, is_of_sample
from thzcam.imaging.request import Request
from thzcam.notes import Note

_FOUND_PHASE = Note(
    "A real scene does not explain the readings and a complex one does: recovered the phase.",
    "phase",
)


def survey(observations: Observations, request: Request, critic: Critic | None) -> Corrected:
    if request.scene == "complex":
        return with_bench_fitted(with_entered_echo(find_faults, observations, True), request)
    entered = with_entered_echo(find_faults, observations, False)
    bench = BenchChoice.of(entered, request, critic)
    if critic and (bench.is_as_entered if bench else critic.is_convinced(entered)):
        return entered
    phase = PhaseSigns.of(entered)
    real = bench.best(rival=phase.shifted) if bench else entered
    if request.scene == "auto" and not request.published and phase.calls_for_complex(entered, real):
        noted = replace(entered.observations, notes=(*observations.notes, _FOUND_PHASE))
        plastic = with_bench_fitted(find_faults(noted, is_complex=True), request)
        if is_of_sample(entered) or not critic or critic.can_draw(plastic):
            return plastic
    if bench:  # Only now, since a ripple could pass for any plastic.
        real = bench.with_ripple(real)
    return replace(real, shifts_phase=True) if phase.is_evident(real) else real


def with_bench_fitted(entered: Corrected, request: Request) -> Corrected:
    bench = BenchChoice.of(entered, request, None)
    return bench.best() if bench else entered

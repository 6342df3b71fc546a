"""With an echo the field is not linear in the scene, so the solvers work near a known one."""

from dataclasses import replace

from thzcam.optics.convolution import Field
from thzcam.optics.model import Optics
from thzcam.optics.transfer import Transfer, multiplier


class TransferNear(Transfer):
    """The change of the field with a real `scene`, following each change for one round trip."""

    def __init__(self, optics: Optics, scene: Field) -> None:
        super().__init__(optics)
        # A pixel that opens passes more, and reflects less of what the echo would bring back.
        returning = optics.echo * self.propagate(super().collected(scene), 2)
        self._times_slope = multiplier(self.pickup - returning)
        self._times_reflected = multiplier(self.reflected(scene))

    def collected(self, scene: Field, outside: float = 0.0) -> Field:
        direct = self._times_slope(self.embed(scene))
        return direct + self._times_reflected(self.propagate(direct, 2))

    def to_scene_plane(self, masks: Field, leak_weight: Field | float = 1.0) -> Field:
        lit = self.illumination(masks, leak_weight)
        return self._times_slope(lit + self.propagate(self._times_reflected(lit), 2))[self.window]


def transfer_near(optics: Optics, scene: Field | None) -> Transfer:
    """A linear way of the beam, which leaves the echo out if no scene is known yet."""
    if not optics.echo:
        return optics.transfer
    return Transfer(replace(optics, echo=0)) if scene is None else TransferNear(optics, scene)

"""`thzcam sim serve` and `thzcam sim place`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app

sim = typer.Typer(help="Try the real drivers on emulated instruments.", no_args_is_help=True)
app.add_typer(sim, name="sim")


@sim.command()
def serve(
    bench: Annotated[
        str, typer.Argument(help="What to emulate: sim, sim:realistic:star, or a bench file.")
    ] = "sim",
    write_bench: Annotated[
        Path, typer.Option(help="Where to write the bench file that reaches the emulators.")
    ] = Path("emulated.toml"),
    detector: Annotated[str, typer.Option(help="sr830, sr860 or multimeter.")] = "sr830",
    stage: Annotated[str, typer.Option(help="zaber, newport or none.")] = "zaber",
    rate_hz: Annotated[
        float | None,
        typer.Option(
            help="Play masks at this rate, and trigger the lock-in. Else they are stepped."
        ),
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(help="Such as detector:late:50 or trigger:drop:9. May be repeated."),
    ] = None,
    pty: Annotated[
        bool, typer.Option("--pty", help="Name the pseudo-terminals in the file, not the sockets.")
    ] = False,
    timeout_s: Annotated[
        float, typer.Option(min=0.01, max=60, help="How long the drivers wait for a reply.")
    ] = 2.0,
) -> None:
    """Serve a DLPC900, a detector and a stage on loopback until Ctrl-C."""
    from thzcam.errors import require_choice
    from thzcam_sim import emulators

    # A stand-in for a vendor's library has no wire, so no other process could reach it.
    require_choice("detector with a wire", detector.lower(), ("sr830", "sr860", "multimeter"))
    with emulators.serve(
        write_bench,
        bench,
        detector=detector,
        stage=stage,
        rate_hz=rate_hz,
        faults=fault or (),
        use_terminals=pty,
        timeout_s=timeout_s,
    ) as served:
        for name, instrument in served.instruments.items():
            places = f"127.0.0.1:{served.ports[name]}  {served.terminals.get(name, '')}"
            print(f"{name:10} {type(instrument).__name__:19} {places}".rstrip())
        print(
            f'Serving until Ctrl-C. In another terminal: thzcam check "{write_bench}"', flush=True
        )
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)


@sim.command()
def place(
    bench: Annotated[Path, typer.Argument(help="The file that `sim serve` wrote.")],
    scene: Annotated[str, typer.Argument(help="A name such as star or target, or a picture.")],
) -> None:
    """Put another sample, or the calibration target, on the served bench."""
    from thzcam_sim.emulators import place_sample

    place_sample(bench, scene)
    print(f"On the bench now: {scene}")

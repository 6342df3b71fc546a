"""`thzcam study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thzcam.cli.app import app

_MNIST = "MNIST's test images: t10k-images-idx3-ubyte(.gz), or an .npz with x_test."


@app.command()
def study(
    name: Annotated[str, Argument(help="One of the studies above.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path(),
    quick: Annotated[bool, Option("--quick", help="Fewer and smaller trials.")] = False,
    mnist: Annotated[Path | None, Option(help=_MNIST)] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
    jobs: Annotated[int | None, Option(help="Processes to use; by default all cores.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Repeat an experiment of the two papers.

    It writes a CSV and figures. If it is interrupted, the same command continues it.

    \b
    Reiche and Jung:
      gaussian          quality and run time of each method, with Gaussian matrices
      starts            the spectral against the generative start
      masks             a mask after 0, 1, 10 and 20 mm
      standoff          quality against stand-off and sampling rate
    Monardo and Chi:
      spectral-example  a 64 x 64 picture, with three kinds of preprocessing
      thresholds        the sampling threshold when the noise is not as postulated
      similarity        theory and trials of cos² under Gaussian and Poisson noise
    """
    from thzcam.cli.progress import progress_bar
    from thzcam.studies.running import STUDIES, run_study

    with progress_bar(f"Study {name}") as report:
        written = run_study(
            name,
            output,
            quick=quick,
            mnist=mnist,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            on_progress=report,
        )
    print("Wrote", ", ".join(map(str, written)))
    if STUDIES[name].uses_pictures and mnist is None:
        print("This used the Shepp-Logan phantoms only. For the digits too, give --mnist FILE.")

"""`thzcam train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thzcam.cli.app import app


@app.command()
def train(
    network: Annotated[
        str,
        Argument(
            help="denoiser or generator, from your pictures; or general, mnist or shepp-logan."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The .safetensors file to make.")],
    pictures: Annotated[
        Path | None, Option(help="A folder of pictures of any size; white transmits.")
    ] = None,
    mnist: Annotated[Path | None, Option(help="An MNIST file, for general and mnist.")] = None,
    steps: Annotated[int | None, Option(help="How many batches to learn from.")] = None,
    seed: int = 0,
) -> None:
    """Train a prior, or make a shipped one again.

    A denoiser serves the default method, and a generator serves deepinit and drgd.
    """
    from thzcam.cli.progress import progress_bar

    with progress_bar(f"Training {network}") as report:
        from thzcam.workflows import training

        training.train(
            network,
            output,
            pictures=pictures,
            mnist=mnist,
            steps=steps,
            seed=seed,
            on_progress=report,
        )
    print(f'Wrote {output}. Use it with: thzcam reconstruct RUN --prior "{output}"')

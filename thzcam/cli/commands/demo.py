"""`thzcam demo`."""

from thzcam.cli.app import app


@app.command()
def demo() -> None:
    """Take a first image on the simulator.

    Writes the run and a picture into this folder, under names that are free.
    """
    from thzcam.cli.progress import progress_bar
    from thzcam.cli.report import print_result

    with progress_bar("Imaging a simulated stencil") as report:
        from thzcam.workflows.demo import run_demo

        made = run_demo(on_progress=report)
    print_result(made.result, [made.run_path, made.picture_path])
    print(f"Open {made.picture_path}. Then try: thzcam info {made.run_path}, or thzcam gui")

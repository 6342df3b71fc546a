"""`thzcam compare`."""

import sys
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag, names_of, print_facts, print_json
from thzcam.errors import Error

_REPORTED = "differs verdict of spots shift_mm turn_deg least_seen corrections warnings"


@app.command()
def compare(
    good: Annotated[Path, Argument(help="The good part's result (.h5), or its run.")],
    other: Annotated[Path, Argument(help="The same for the part in question.")],
    output: Annotated[
        list[Path] | None,
        Option(
            "--output", "-o", help="A .png, .pdf or .svg report, or the difference as .npy or .csv."
        ),
    ] = None,
    of: Annotated[str | None, Option(help="Only image, phase or thickness_mm.")] = None,
    align: Annotated[bool, Option(help="Allow for a part that lies shifted or turned.")] = True,
    tolerance: Annotated[float, Option(help="Pass differences up to this size.")] = 0.0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier reports.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say whether a part differs from a good one.

    As with diff, the exit status is 0 if they agree, 1 if they differ, and 2 on an error.
    """
    import thzcam
    from thzcam.workflows.batch import result_in

    try:
        results = result_in(good), result_in(other)
        change = thzcam.compare(*results, cast(Any, of), align=align, tolerance=tolerance)
        for path in output or ():
            change.save(path, overwrite)
    except Error as error:
        print(f"Error: {error}", file=sys.stderr)
        raise Exit(2) from None
    if as_json:
        print_json({name: getattr(change, name) for name in _REPORTED.split()})
    else:
        print_facts(
            [
                ("Verdict", change.verdict),
                *(("Corrected", correction) for correction in change.corrections),
                *(("Warning", warning) for warning in change.warnings),
                *([("Wrote", names_of(output))] if output else []),
            ]
        )
    raise Exit(int(change.differs))

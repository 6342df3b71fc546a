"""`thzcam measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag, names_of, print_facts, print_json
from thzcam.errors import InputError

if TYPE_CHECKING:
    from thzcam.results.result import Result

_LINE = "Y,X,Y,X"


def _repeated(numbers: str, text: str) -> Any:
    return Option(metavar=numbers, help=text)


@app.command()
def measure(
    file: Annotated[Path, Argument(help="A result (.h5), or a run to reconstruct first.")],
    circle: Annotated[list[str] | None, _repeated("Y,X,DIAMETER", "The mean in a circle.")] = None,
    box: Annotated[list[str] | None, _repeated(_LINE, "The mean between two corners.")] = None,
    polygon: Annotated[list[str] | None, _repeated("Y,X,...", "The mean in a polygon.")] = None,
    hole: Annotated[list[str] | None, _repeated("Y,X", "The hole in which a point lies.")] = None,
    edges: Annotated[list[str] | None, _repeated(_LINE, "First to last edge on a line.")] = None,
    pitch: Annotated[list[str] | None, _repeated(_LINE, "Centre to centre of two holes.")] = None,
    profile: Annotated[str | None, Option(metavar=_LINE, help="The values along a line.")] = None,
    profile_to: Annotated[
        Path | None, Option(help="The profile's .csv or plot. By default it is printed.")
    ] = None,
    width_mm: Annotated[float, Option(help="Average a line over a strip this wide.")] = 0.0,
    of: Annotated[str, Option(help="image, phase or thickness_mm.")] = "image",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A report: .png, .pdf or .svg.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure means, holes, distances and profiles, each with its standard error.

    Places are in mm from the middle of the image, y (downwards) before x, as in --hole -2,1.5.
    All but --profile may be repeated.
    """
    from thzcam.results.export.formats import FIGURES, check_export, format_of
    from thzcam.workflows.batch import result_in

    given = {"circle": circle, "box": box, "polygon": polygon, "hole": hole, "edges": edges}
    given |= {"pitch": pitch, "profile": [profile] if profile else None}
    asked = [(what, _numbers(what, text)) for what, texts in given.items() for text in texts or ()]
    if not asked or (profile_to and not profile):
        raise InputError(f"Say what to measure: --{', --'.join(['profile'] if asked else given)}.")
    if output:
        format_of(output, FIGURES)
        check_export(output, overwrite)
    result = result_in(file)
    found = [_measured(result, what, numbers, of, width_mm) for what, numbers in asked]
    if profile_to:
        found[-1].save(profile_to, overwrite)
    if output:
        result.save(output, overwrite, measurements=found)
    if as_json:
        records = (
            {"what": what} | {k: v for k, v in vars(each).items() if k != "outlines_mm"}
            for (what, _), each in zip(asked, found, strict=True)
        )
        return print_json(list(records))
    warnings = dict.fromkeys(warning for each in found for warning in each.warnings)
    written = [path for path in (profile_to, output) if path]
    print_facts(
        [
            *((what.capitalize(), str(each)) for (what, _), each in zip(asked, found, strict=True)),
            *(("Warning", warning) for warning in warnings),
            *([("Wrote", names_of(written))] if written else []),
        ]
    )
    return print(found[-1].csv() if profile and not profile_to else "", end="")


def _numbers(what: str, text: str) -> list[float]:
    count = {"circle": 3, "hole": 2}.get(what, 4)
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    if what == "polygon" and len(numbers) >= 6 and len(numbers) % 2 == 0:
        return numbers
    if what == "polygon" or len(numbers) != count:
        wanted = "three or more pairs of" if what == "polygon" else count
        raise InputError(f"--{what} takes {wanted} numbers with commas between, not {text!r}.")
    return numbers


def _measured(result: "Result", what: str, numbers: list[float], of: Any, width_mm: float) -> Any:
    from thzcam.results.measuring.regions import Box, Circle, Polygon

    points = tuple(zip(numbers[::2], numbers[1::2], strict=False))
    match what:
        case "circle":
            return result.measure(Circle(points[0], numbers[2]), of)
        case "box":
            return result.measure(Box(*points), of)
        case "polygon":
            return result.measure(Polygon(points), of)
        case "hole":
            return result.hole(points[0], of)
        case "profile":
            return result.profile(points[0], points[1], of, width_mm)
    start_mm, end_mm = points
    return result.distance(start_mm, end_mm, "holes" if what == "pitch" else "edges", of, width_mm)

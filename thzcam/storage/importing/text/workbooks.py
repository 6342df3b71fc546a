"""Takes tables from the sheets of a workbook."""

from dataclasses import replace
from pathlib import Path

from thzcam.errors import InputError, require_choice
from thzcam.storage.importing.options import ChoiceError, ImportOptions
from thzcam.storage.importing.table import Table
from thzcam.storage.importing.text.layout import Row
from thzcam.storage.importing.text.notation import is_number, tidy
from thzcam.storage.importing.text.tables import MAX_BYTES, cell_table, check_cell_count

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def workbook_table(path: Path, count: int, options: ImportOptions, ignored: str | None) -> Table:
    """From the sheet that is named, or the only one that may hold about `count` readings."""
    sheets = filled_sheets(path, count // 2, options.sheet)
    name, *others = [name for name in sheets if name != ignored] or sheets
    if others:
        choices = {each: repr(each) for each in (name, *others)}
        raise ChoiceError("Several sheets could hold the readings.", "sheet", choices)
    table = cell_table(sheets[name], None if options.is_trace else count, options.decimal, "\t")
    return replace(table, description=f"sheet {name!r}, {table.description}")


def filled_sheets(path: Path, fewest: int, only: str | None = None) -> dict[str, list[Row]]:
    """Those with at least `fewest` numbers, or else the fullest."""
    sheets = _read_sheets(path, only)
    numbers = {n: sum(sum(map(is_number, row.cells)) for row in rows) for n, rows in sheets.items()}
    if not any(numbers.values()):
        raise InputError("There are no numbers in it.")
    enough = max(1, min(fewest, max(numbers.values())))
    return {name: rows for name, rows in sheets.items() if numbers[name] >= enough}


def _read_sheets(path: Path, only: str | None) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"It has {size:,} bytes, beyond the limit of {MAX_BYTES:,}.")
    sheets, cells = {}, 0
    try:
        with CalamineWorkbook.from_path(path) as book:
            if only is not None:
                require_choice("sheet", only, book.sheet_names)
            for name in book.sheet_names if only is None else [only]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.end:
                    check_cell_count(cells := cells + (sheet.end[0] + 1) * (sheet.end[1] + 1))
                    sheets[name] = [
                        Row(f"row {place}", [tidy(str(value)) for value in values])
                        for place, values in enumerate(sheet.to_python(skip_empty_area=False), 1)
                    ]
    except CalamineError as error:
        raise InputError(f"This workbook cannot be read ({error}).") from None
    return sheets

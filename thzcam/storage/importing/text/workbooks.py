"""Takes tables from the sheets of a workbook."""

from dataclasses import replace
from pathlib import Path

from thzcam.errors import InputError, require_choice
from thzcam.storage.importing.options import ChoiceError, ImportOptions
from thzcam.storage.importing.table import Table
from thzcam.storage.importing.text.layout import Row
from thzcam.storage.importing.text.notation import tidy
from thzcam.storage.importing.text.tables import MAX_BYTES, cell_table, check_cell_count

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def workbook_table(path: Path, count: int | None, options: ImportOptions) -> Table:
    """The table of the sheet that is named, or of the only one that has `count` rows."""
    tables = sheet_tables(path, count, options.decimal, only=options.sheet)
    if len(tables) > 1:
        choices = {name: repr(name) for name in tables}
        raise ChoiceError("Several sheets could hold the readings.", "sheet", choices)
    return next(iter(tables.values()))


def sheet_tables(
    path: Path,
    count: int | None,
    decimal: str | None,
    *,
    only: str | None = None,
    may_turn: bool = True,
) -> dict[str, Table]:
    """Those that can be read. If none can, the fullest sheet says why."""
    sheets, tables, refusals = _read_sheets(path, only), {}, {}
    for name, rows in sheets.items():
        try:
            table = cell_table(rows, count, decimal, "\t", may_turn)
            tables[name] = replace(table, description=f"sheet {name!r}, {table.description}")
        except InputError as error:
            error.args = (f"Sheet {name!r}: {error.args[0]}",)
            refusals[len(rows)] = error
    if not tables:
        raise refusals[max(refusals)] if refusals else InputError("There are no numbers in it.")
    return tables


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

"""Writing the files that users ask for."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gravad_engine import paths
from gravad_engine.data.detectors import POSITIONS
from gravad_engine.errors import GravadError
from gravad_engine.jobs.result import ROW_FIELDS, Result

_USUAL_DETECTORS = ("H1", "L1", "V1")  # always given a column, so that exports line up
_LISTS = ("detectors", "data_urls", "data_sha256")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_results(results: Sequence[Result], path: Path) -> None:
    """A row for each result, with `snr` flattened into `snr_H1` and so on."""
    used = {*_USUAL_DETECTORS, *(detector for result in results for detector in result.snr)}
    columns = list(ROW_FIELDS)
    at = columns.index("snr")
    columns[at : at + 1] = [f"snr_{detector}" for detector in POSITIONS if detector in used]
    rows = (
        result.as_row()
        | {f"snr_{detector}": snr for detector, snr in result.snr.items()}
        | {name: " ".join(getattr(result, name)) for name in _LISTS}
        | {"notes": "; ".join(result.notes)}
        for result in results
    )
    write_csv(columns, rows, path)


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_file(text.getvalue().encode(errors="backslashreplace"), path)


def write_file(content: bytes, path: Path) -> None:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be renamed over
            path.write_bytes(content)
        else:
            paths.write_atomically(path.resolve(), content)
    except OSError as error:
        raise GravadError(f"{path} cannot be written: {error.strerror}") from None


def _cell(value: Any) -> Any:
    """Text stays text: a spreadsheet would run a file name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value

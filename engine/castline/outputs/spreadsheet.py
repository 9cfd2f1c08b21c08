"""Appearances and search hits as CSV."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from castline.files import printable
from castline.model.results import Result
from castline.outputs.roles import named_roles, stranger_roles

APPEARANCE_COLUMNS = (
    *("path", "name", "stranger", "start_s", "end_s", "duration_s"),
    *("confidence", "confirmed", "fingerprint", "models"),
)
HIT_COLUMNS = ("path", "start_s", "end_s", "duration_s", "likeness", "fingerprint", "models")


def appearances_csv(result: Result) -> str:
    video = result.video
    origin = {"path": printable(video.path), "fingerprint": video.fingerprint, "models": video.models}
    rows: list[dict[str, Any]] = [
        origin
        | {column: role.person.name, "start_s": round(stay.start_s, 3), "end_s": round(stay.end_s, 3)}
        | {"confidence": stay.confidence, "confirmed": stay.confirmed}
        for column, roles in (("name", named_roles(result)), ("stranger", stranger_roles(result)))
        for role in roles
        for stay in role.stays
    ]
    return spans_csv(APPEARANCE_COLUMNS, sorted(rows, key=lambda row: row["start_s"]))


def spans_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Each row has `start_s` and `end_s`, and gets `duration_s`."""
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, columns, quoting=csv.QUOTE_NONNUMERIC)
    sheet.write(",".join(columns) + csv.excel.lineterminator)
    for row in rows:
        cells = {column: _inert(cell) if isinstance(cell, str) else cell for column, cell in row.items()}
        writer.writerow(cells | {"duration_s": round(row["end_s"] - row["start_s"], 3)})
    text = sheet.getvalue()
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    return text if text.isascii() else "\ufeff" + text


def _inert(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, also after spaces or in full-width signs."""
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + printable(cell)

"""Reads ground truth, as JSON or CSV. docs/evaluation.md gives the format."""

import csv
import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

from castline.errors import UsageError
from castline.evaluation.moments import Head, Moment
from castline.text import comparable, csv_from_header, read_text

BOX_COLUMNS = ("left", "top", "right", "bottom")
COLUMNS = ("name", "start_s", "end_s", *BOX_COLUMNS)
# Alone, such a number does not say whether its mark is for decimals or for thousands.
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class TrueTrack:
    name: str | None
    start_s: float
    end_s: float
    box: tuple[float, ...]


def read_truth(path: Path) -> list[TrueTrack] | list[Moment]:
    text = read_text(path)
    rows = _json_rows(text) if path.suffix.lower() == ".json" else _csv_rows(text)
    tracks, moments, place = [], defaultdict[float, dict[str, Head]](dict), ""
    try:
        placed = list(rows)
        decimal_mark = _decimal_mark([row for _, row in placed])
        for place, row in placed:  # noqa: B007 - the handler names the place
            if "time_s" in row and "start_s" not in row:
                heads = _heads(row, decimal_mark)
                moments[_number("time_s", row["time_s"], decimal_mark)] |= heads
            else:
                tracks.append(_track(row, decimal_mark))
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{path}: {place}{error}") from None
    if not tracks and not moments:
        raise UsageError(f"{path}: holds no tracks or moments")
    return tracks or list(starmap(Moment, sorted(moments.items())))


def _json_rows(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        document = json.loads(text)
        if "moments" in document:
            yield from [
                (f"moment {number}: ", {**head, "time_s": moment["time_s"], "name": name})
                for number, moment in enumerate(document["moments"], 1)
                for name, head in (moment["people"] or {"": {}}).items()
            ]
            return
        rows = [{**track, **dict(zip(BOX_COLUMNS, track["box"], strict=True))} for track in document["tracks"]]
    except (KeyError, TypeError, AttributeError):
        moments = '{"moments": [...]}, each with time_s and people'
        raise ValueError(
            f'expected {{"tracks": [...]}}, each with name, start_s, end_s and box, or {moments}'
        ) from None
    for number, row in enumerate(rows, 1):
        yield f"track {number}: ", row


def _csv_rows(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not (found := csv_from_header(text, lambda line: bool(re.search("start_s|time_s", _as_column(line))))):
        raise ValueError(f"no header line with the columns {', '.join(COLUMNS)}, or time_s and name")
    start, reader = found
    header = [_as_column(cell) for cell in next(reader)]
    if "start_s" not in header and "name" not in header:
        raise ValueError("the header has no column called name")
    for cells in reader:
        if any(cell.strip() for cell in cells):
            place = f"line {start + reader.line_num}: "
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"{place}more cells than the header has; quote a value that holds the separator")
            yield place, dict(zip(header, cells, strict=False))


def _as_column(heading: str) -> str:
    """Makes "Start (s)" and "start s" into start_s."""
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def _decimal_mark(rows: list[dict[str, Any]]) -> str | None:
    """The point or the comma, if the file's unambiguous numbers all use it."""
    cells = (str(row.get(column, "")).strip() for row in rows for column in (*COLUMNS[1:], "time_s", "x"))
    marks = {mark for cell in cells if not GROUPED.fullmatch(cell) for mark in re.findall("[.,]", cell)[-1:]}
    return marks.pop() if len(marks) == 1 else None


def _track(row: dict[str, Any], decimal_mark: str | None) -> TrueTrack:
    if missing := [column for column in COLUMNS if column not in row]:
        raise ValueError(f"{', '.join(missing)} missing")
    start_s, end_s, left, top, right, bottom = (_number(key, row[key], decimal_mark) for key in COLUMNS[1:])
    if not (start_s < end_s and left < right and top < bottom):
        raise ValueError("start_s, left and top must be less than end_s, right and bottom")
    name = comparable(str(row["name"] or ""))
    if name.casefold() == "total":
        raise ValueError("this looks like a row of totals; remove it")
    return TrueTrack(name or None, start_s, end_s, (left, top, right, bottom))


def _heads(row: dict[str, Any], decimal_mark: str | None) -> dict[str, Head]:
    """None for a moment with nobody from the cast."""
    x = None if row.get("x") is None or not str(row["x"]).strip() else _number("x", row["x"], decimal_mark)
    if x is not None and not 0 <= x <= 1:
        raise ValueError(f"x is {x:g}, not a share of the picture's width from 0 to 1")
    name = comparable(str(row.get("name") or ""))
    return {name: Head(x, str(row.get("view")).strip().casefold() != "either")} if name else {}


def _number(column: str, value: object, decimal_mark: str | None) -> float:
    text = unicodedata.normalize("NFKC", str(value)).strip()
    thousands_marks = {",": ". ", ".": ", ", None: " "}[decimal_mark]
    text = re.sub(rf"(?<=\d)[{thousands_marks}](?=\d{{3}}(\D|$))", "", text)
    if decimal_mark is None and "," in text and GROUPED.fullmatch(text):
        raise ValueError(f"{column} is {text}, whose comma could mark decimals or thousands; use a point or no mark")
    try:
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{column} is {value!r}, not a number")

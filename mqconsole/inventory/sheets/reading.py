"""From a saved file to rows of named cells. It knows nothing of the fleet."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from django.utils.translation import gettext as _

from mqconsole.core.errors import Refused
from mqconsole.inventory.sheets.words import column_of, is_usual_for_notes, kind_of, tidy

MAX_BYTES = 1_000_000
MAX_ROWS = 10_000
HEADER_WITHIN = 50
ENCODINGS = ("utf-8", "gb18030", "utf-16", "windows-1252")

_SEPARATORS = ",;\t|，；"
_SUBJECTS = {"host", "node", "address"}
# Read after the last line: a quote that was never closed swallows it.
_END = "\x04"


class Unreadable(Refused):
    """The file as a whole can't be used."""


@dataclass(frozen=True)
class Row:
    # As the spreadsheet numbers it.
    number: int
    # By column; only those that hold something.
    cells: dict[str, str]
    # Whether it has text to the right of the header's last cell.
    overflows: bool = False


@dataclass
class Sheet:
    # Each column that is read, with its heading as the file spells it.
    headings: dict[str, str]
    ignored: list[str]
    rows: list[Row] = field(default_factory=list)


def decode(data: bytes, encoding: str) -> str:
    if len(data) > MAX_BYTES:
        raise Unreadable(_("The file is larger than 1 MB. Split it."))
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        message = _(
            "The file is not %(encoding)s text (at byte %(at)d). Set the option `encoding`: gb18030 for CSV from "
            "Chinese Excel, utf-16 for Unicode Text, windows-1252 for CSV from Western Excel. "
            "A workbook must be saved as CSV first."
        )
        raise Unreadable(message % {"encoding": encoding, "at": error.start}) from None


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = chain(io.StringIO(text, newline=None), [_END])
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
            if cells == [_END]:
                continue
            if cells and cells[-1].endswith(_END):
                raise Unreadable(_("Row %d opens a quote that is never closed.") % number)
            yield number, [cell and tidy(cell) for cell in cells]
    except csv.Error:
        raise Unreadable(_("Row %d has a cell that is far too long. Is a quote left open?") % (number + 1)) from None


def _find_header(text: str) -> tuple[str, int]:
    """The separator and the row under which the most columns are known."""
    best = (0, 0, "")
    for separator in _SEPARATORS:
        # With the wrong separator, quotes need not pair up.
        with suppress(Unreadable):
            for number, cells in islice(_records(text, separator), HEADER_WITHIN):
                filled = [cell for cell in cells if cell]
                columns = {column for cell in filled if (column := column_of(cell))}
                # 物理机 is a heading, and also a value under a header that was not understood.
                doubtful = len(columns) == 1 and len(filled) > 1 and any(map(kind_of, filled))
                if columns & _SUBJECTS and not doubtful and (len(columns), -number) > best[:2]:
                    best = (len(columns), -number, separator)
    if not best[0]:
        message = _(
            "No header was found in the first %d rows. It needs a column named host (宿主机) or node (节点), and may "
            "have cluster, kind, rack, datacenter, region and notes. If it has them, check the option `encoding`."
        )
        raise Unreadable(message % HEADER_WITHIN)
    return best[2], -best[1]


def _positions(header: list[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, heading in enumerate(header):
        column = heading and column_of(heading)
        if not column or positions.setdefault(column, position) == position:
            continue
        if column != "notes":
            facts = {"first": header[positions[column]], "second": heading, "column": column}
            raise Unreadable(
                _("The columns “%(first)s” and “%(second)s” both mean %(column)s. Rename or remove one.") % facts
            )
        # Sheets often have several columns of remarks, and no placement hangs on which one is read.
        if is_usual_for_notes(heading) and not is_usual_for_notes(header[positions[column]]):
            positions[column] = position
    return positions


def read_sheet(text: str) -> Sheet:
    text = text.lstrip("\ufeff")
    separator, header_number = _find_header(text)
    records = (record for record in _records(text, separator) if record[0] >= header_number)
    header = next(records)[1]
    positions = _positions(header)
    headings = {column: header[position] for column, position in positions.items()}
    sheet = Sheet(headings, [heading for at, heading in enumerate(header) if heading and at not in positions.values()])
    for number, cells in records:
        named = {column: cells[at] for column, at in positions.items() if at < len(cells) and cells[at]}
        overflows = any(cells[len(header) :])
        # Lists that were pasted together repeat their header.
        if (named or overflows) and (named != headings or len(headings) == 1):
            sheet.rows.append(Row(number, named, overflows))
        if len(sheet.rows) > MAX_ROWS:
            raise Unreadable(_("The file has more than %s rows. Split it.") % f"{MAX_ROWS:,}")
    return sheet

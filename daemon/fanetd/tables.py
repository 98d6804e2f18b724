"""CSV with named columns, as people save it: nodes, in local metres or in degrees."""

import csv
import re
from collections.abc import Iterator

from fanetd.autopilot.items import is_on_earth

HEADER_WITHIN_LINES = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
COMMENT = re.compile(r"#(?![A-Z][A-Z/0]+[!?]?$)")

# The names of each column, without case, spaces or punctuation, best first.
PLACE_NAMES = {
    "node": "node nodeid drone droneid uav uavid vehicle sysid systemid id",
    "x": "xm x east eastm",
    "y": "ym y north northm",
    "z": "zm z up upm height heightm relativealt relativealtm relalt",
    "latitude": "lat latitude latdeg latitudedeg",
    "longitude": "lon lng long longitude londeg longitudedeg",
    "altitude": "altm alt altitude altitudem",
}


class BadTable(Exception):
    """The cause, to follow the file's name in a message."""


class NoHeader(BadTable):
    """Each reader says which columns it needs."""


class Table:
    def __init__(self, lines: list[str], names: dict[str, str], *needed: str) -> None:
        """`names` is `PLACE_NAMES` or more. A place and the `needed` roles must be there."""
        self._lines = lines
        self._first, self._delimiter, self.header, self.columns = _find_header(
            lines, names, set(needed)
        )
        self.is_local = self.columns.keys() >= {"x", "y"}
        self.height = next((each for each in ("z", "altitude") if each in self.columns), None)
        self.warnings = (
            [] if self.height else ["it has no z_m or alt_m column, so every height is 0"]
        )
        has_point = any("." in line for line in lines[self._first + 1 :])
        self._decimal_comma = self._delimiter != "," and not has_point

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each with the number of its line."""
        header, before, is_empty = self.header, self._first + 1, True
        named = max(index for index, name in enumerate(header, 1) if name.strip())
        reader = csv.reader(self._lines[before:], delimiter=self._delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                line = before + reader.line_num
                # A spreadsheet's #VALUE! and #N/A are not comments.
                if not "".join(cells).strip() or cells == header or COMMENT.match(cells[0]):
                    continue
                if len(cells) < named or "".join(cells[len(header) :]).strip():
                    raise BadTable(f"line {line} has {len(cells)} fields, and the header {named}")
                is_empty = False
                yield line, cells
        except csv.Error as error:
            raise BadTable(f"line {before + reader.line_num}: {error}") from None
        if is_empty:
            raise BadTable("it has no rows below its header")

    def number(self, role: str, line: int, cells: list[str]) -> float:
        cell = cells[self.columns[role]]
        try:
            if abs(value := float(cell.replace(",", ".") if self._decimal_comma else cell)) < 1e17:
                return value
        except ValueError:
            pass
        column = self.header[self.columns[role]].strip()
        raise BadTable(f"line {line}: {column} is {cell[:40]!r}, not a number such as 1234.5")

    def place(self, line: int, cells: list[str]) -> list[float]:
        """x, y and z if the table `is_local`; otherwise latitude, longitude and height."""
        roles = ("x", "y") if self.is_local else ("latitude", "longitude")
        place = [self.number(role, line, cells) for role in roles]
        place.append(self.number(self.height, line, cells) if self.height else 0.0)
        if not self.is_local and not (is_on_earth(*place) and any(place[:2])):
            raise BadTable(f"line {line}: {place[0]}, {place[1]} is not a position in degrees")
        return place

    def node(self, line: int, cells: list[str]) -> str | None:
        """None if there is no such column."""
        if "node" not in self.columns:
            return None
        if not (name := cells[self.columns["node"]].strip()):
            raise BadTable(f"line {line} names no node")
        return re.sub(r"^(\d+)[.,]0+$", r"\1", name)


def as_text(cell: str) -> str:
    """For writing a user's words: a spreadsheet would run any that look like a formula."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _find_header(
    lines: list[str], names: dict[str, str], needed: set[str]
) -> tuple[int, str, list[str], dict[str, int]]:
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        delimiter = max(",;\t|", key=line.count)
        delimiter = delimiter if delimiter in line else " "
        header = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
        columns = _columns(header, names)
        for pair in ({"x", "y"}, {"latitude", "longitude"}):
            if columns.keys() >= pair | needed:
                return index, delimiter, header, columns
    raise NoHeader


def _columns(header: list[str], names_by_role: dict[str, str]) -> dict[str, int]:
    found, columns = [plain(name) for name in header], {}
    for role, names in names_by_role.items():
        if name := next((each for each in names.split() if each in found), None):
            if found.count(name) > 1:
                raise BadTable(f"it has two columns named {header[found.index(name)]}")
            columns[role] = found.index(name)
    return columns

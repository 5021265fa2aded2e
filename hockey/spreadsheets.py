"""CSV as people save it, and text that stays text when a spreadsheet opens it."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice

from hockey.errors import RinkcastError

HEADER_WITHIN = 20  # lines; a title may stand above the header
SEPARATORS = ",;\t|"


class Sheet:
    def __init__(self, text: str) -> None:
        self._lines = io.StringIO(unicodedata.normalize("NFKC", text))
        self.line, self.separator, self._width = 0, ",", 0

    def headers(self) -> Iterator[list[str]]:
        """The titles of each line that may be the header. Stop at the one that is."""
        for line in islice(self._lines, HEADER_WITHIN):
            self.line, self.separator = self.line + 1, max(SEPARATORS, key=line.count)
            titles = line.split(self.separator, 1000)
            self._width = len(titles)
            yield titles

    def rows[T](self, read: Callable[[list[str]], T], least: int = 0) -> Iterator[T]:
        """What `read` makes of each row with anything in it. An error names its line."""
        reader = csv.reader(self._lines, delimiter=self.separator, skipinitialspace=True)
        above = self.line
        try:
            for cells in reader:
                self.line = above + reader.line_num
                if "".join(cells).strip():
                    if len(cells) < least or "".join(cells[self._width :]).strip():
                        raise RinkcastError(f"{len(cells)} cells under a header of {self._width}")
                    yield read(cells)
        except (RinkcastError, csv.Error) as error:
            raise RinkcastError(f"line {above + reader.line_num}: {error}") from error


def inert(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if formula else text

"""Tables as Parquet or CSV files."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from hockey.errors import RinkcastError
from hockey.files import check_new, draft_of
from hockey.spreadsheets import inert

ROWS_AT_ONCE = 8192


def write_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """One or more tables with the same columns. `path` appears only once it is whole."""
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise RinkcastError(f"{path}: a table's name ends in .parquet or .csv")
    check_new(path)
    with draft_of(path) as draft, draft.open("wb") as file:
        if suffix == ".csv":
            file.write(codecs.BOM_UTF8)  # without it, Excel garbles accented names
            write_csv(tables, file)
            return
        first = next(groups := _grouped(tables))
        texts = [field.name for field in first.schema if field.type == pa.string()]
        # Nobody looks for rows by a place in a vector.
        sought = [name for name in first.column_names if not name[-1].isdigit()]
        options = {"compression": "zstd", "use_dictionary": texts, "write_statistics": sought}
        with pyarrow.parquet.ParquetWriter(file, first.schema, **options) as writer:
            for table in chain([first], groups):
                writer.write_table(table)


def write_csv(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    for index, table in enumerate(tables):
        for place, field in enumerate(table.schema):
            if field.type == pa.string():
                texts = [text and inert(text) for text in table[place].to_pylist()]
                table = table.set_column(place, field, pa.array(texts, field.type))
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not index))


def _grouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Parquet packs small groups of rows badly."""
    group: list[pa.Table] = []
    for table in tables:
        if sum(map(len, group)) >= ROWS_AT_ONCE:
            yield pa.concat_tables(group)
            group = []
        group.append(table)
    yield pa.concat_tables(group)

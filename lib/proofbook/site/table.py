"""Read the table of a paper's results, as a spreadsheet may have saved it."""

import csv
import io
import re
from pathlib import Path

_COLUMNS = ("id", "kind", "place")


def read_table(path: Path) -> dict[int, dict[str, str]]:
    """Return the rows by line number, each with a trimmed ``id``, ``kind`` and ``place``."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text; save it with that encoding") from None
    for separator in "\t,;":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [" ".join(entry.split()) for entry in line]) for line in reader]
        except csv.Error as error:
            raise ValueError(f"{path.name}, line {reader.line_num}: {error}") from None
        for start, line in lines:
            header = [entry.lower() for entry in line]
            if "id" in header and "kind" in header:
                return {
                    number: dict.fromkeys(_COLUMNS, "") | dict(zip(header, entries, strict=False))
                    for number, entries in lines
                    if number > start and any(entries)
                }
    raise ValueError(f"{path.name} needs a header line with the columns id, kind and place, in UTF-8 text")


def in_main_text(place: str) -> bool:
    """Read an entry of the column ``place``."""
    letters = re.sub("[^a-z]", "", place.lower())
    if place and letters != "maintext" and not letters.startswith("appendix"):
        raise ValueError(f"the place must be 'main text' or 'appendix', not {place!r}")
    return letters == "maintext"

"""Tables for a terminal."""

from collections.abc import Sequence


def table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Columns of integers are set to the right, and all others to the left."""
    cells = [list(heading), *([f"{each:,}" if type(each) is int else str(each) for each in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligned = [str.rjust if type(each) is int else str.ljust for each in (rows[0] if rows else heading)]
    return [
        "  ".join(align(cell, width) for align, cell, width in zip(aligned, line, widths, strict=True)).rstrip()
        for line in cells
    ]

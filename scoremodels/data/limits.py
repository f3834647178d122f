"""How large a table may be."""

from scoremodels.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_RATINGS = 100  # of one response
MAX_LINE = 4_000_000  # characters
MAX_WORKBOOK = 2_000_000_000  # bytes, unzipped


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large to hold whole."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            "Keep one row per response, and only the columns that you need."
        )
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows. Use a sample of them.")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has more than the limit of {MAX_CELLS:,} cells: with {columns:,} columns, "
            f"that is {most_rows(columns):,} rows. Use a sample of the rows, or fewer columns."
        )

"""A table in a .wpk file as a source for Polars."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from warppack._frame import PathLike
from warppack._tables import scan
from warppack.errors import UsageError

if TYPE_CHECKING:
    import polars


def scan_polars(path: PathLike, *, name: str | None = None) -> "polars.LazyFrame":
    """Open a table in a `.wpk` file as a Polars `LazyFrame`.

    A query reads only the columns that it uses, and simple predicates skip rows. DuckDB can query
    the `LazyFrame` too. Each query opens the file again, so its schema must not change meanwhile.
    This function needs the `polars` extra.

    Args:
        path: The file to read.
        name: The table to read. It is required if the file has several tables.
    """
    try:
        import polars as pl
        from polars.io.plugins import register_io_source
    except ModuleNotFoundError as missing:
        missing.msg = "scan_polars needs Polars; run pip install 'warppack[polars]'"
        raise
    from warppack._polars_filters import ALL_ROWS, filter_for

    file = Path(path).absolute()
    schema = pl.Schema(scan(file, name=name))

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        """The limit counts rows before the predicate."""
        kept = ALL_ROWS if predicate is None else filter_for(predicate, schema)
        rows = (0, limit if kept else 0)
        try:
            batches = scan(
                file, columns or (), filter=kept if any(kept) else None, rows=rows, name=name
            )
        except UsageError:
            # Polars shows some types as others, as date64 as Datetime, and so do its literals.
            batches = scan(file, columns or (), rows=rows, name=name)
        for batch in batches:
            frame = pl.DataFrame(batch)
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(frames, schema=schema, validate_schema=True, is_pure=True)

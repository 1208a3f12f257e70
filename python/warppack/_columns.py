"""Columns and tables of Arrow, pandas and Polars as NumPy arrays.

Their own conversions turn integers into floats to make room for nulls, or for a table's other
columns. Whatever would need that is refused.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warppack.errors import UsageError

PACKAGES = ("pyarrow", "pandas", "polars")

_USE_A_TABLE = "put it in a table, and use write_table"


def refuse_nulls(column: Any) -> None:  # noqa: ANN401
    count = getattr(column, "null_count", 0)
    if count() if callable(count) else count:
        raise UsageError(f"a column's nulls would be lost; {_USE_A_TABLE}")


def values_of(data: Any, package: str) -> NDArray[Any] | None:  # noqa: ANN401
    """None for what is no column, table or buffer."""
    library = sys.modules[package]
    if package == "pyarrow":
        if isinstance(data, library.Buffer):
            # One that has shrunk, as those of `pyarrow.compress` have, still exports its old shape.
            return np.frombuffer(data, np.uint8, data.size)
        if isinstance(data, library.Table | library.RecordBatch):
            return _side_by_side([_arrow_values(own) for own in data.columns], len(data))
        is_column = isinstance(data, library.Array | library.ChunkedArray)
        return _arrow_values(data) if is_column else None
    if package == "polars":
        if isinstance(data, library.DataFrame):
            return _side_by_side([_polars_values(own) for own in data.iter_columns()], len(data))
        return _polars_values(data) if isinstance(data, library.Series) else None
    if isinstance(data, library.DataFrame):
        return _side_by_side([_pandas_values(own) for _, own in data.items()], len(data))
    return _pandas_values(data) if hasattr(data, "isna") else None


def _refusal(column_type: object) -> UsageError:
    return UsageError(f"a column of {column_type} is no plain array; {_USE_A_TABLE}")


def _arrow_values(column: Any) -> NDArray[Any]:  # noqa: ANN401
    refuse_nulls(column)
    types = sys.modules["pyarrow"].types
    if not types.is_primitive(column.type) or (values := np.asarray(column)).dtype.hasobject:
        raise _refusal(column.type)
    return values


def _polars_values(column: Any) -> NDArray[Any]:  # noqa: ANN401
    refuse_nulls(column)
    if column.dtype.is_nested() or str(column.dtype).endswith("Int128"):
        raise _refusal(column.dtype)
    values: NDArray[Any] = column.to_numpy()
    if values.dtype.hasobject:
        raise _refusal(column.dtype)
    return values


def _pandas_values(column: Any) -> NDArray[Any]:  # noqa: ANN401
    if isinstance(column.dtype, np.dtype):  # NaN and NaT are its values, and stay.
        return np.asarray(column)
    if column.isna().any():
        raise UsageError(f"the nulls of a column of {column.dtype} would be lost; {_USE_A_TABLE}")
    pandas = sys.modules["pandas"]
    if column.dtype.kind == "M" and (times := pandas.DatetimeIndex(column)).tz is not None:
        return np.asarray(times.tz_convert(None))
    values = np.asarray(column)
    if values.dtype.hasobject:
        raise _refusal(column.dtype)
    return values


def _side_by_side(columns: list[NDArray[Any]], rows: int) -> NDArray[Any]:
    if len({column.dtype.kind for column in columns}) > 1:
        dtypes = ", ".join(sorted({str(column.dtype) for column in columns}))
        raise UsageError(f"columns of {dtypes} do not fit one dtype; use write_table")
    return np.stack(columns, axis=1) if columns else np.empty((rows, 0))

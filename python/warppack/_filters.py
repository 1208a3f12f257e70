"""A scan's filter, with each value in a form that the library compares exactly."""

import datetime as dt
import functools
import uuid
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from warppack.errors import UsageError

ArrowScalar: TypeAlias = Any
Condition: TypeAlias = tuple[str, str, Any]
DtypeOf: TypeAlias = Callable[[str], str]  # From a column's name to the name of its dtype.
Filter: TypeAlias = Sequence[Condition] | Sequence[Sequence[Condition]]

# The ids of the logical types.
_DATE, _TIME, _TIMESTAMP, _DURATION = 3, 4, 5, 6
_BILLION = 10**9
_EPOCH = dt.datetime(1970, 1, 1)
_NANOSECONDS = {"s": _BILLION, "ms": 10**6, "us": 10**3, "ns": 1}
_NARROW_FLOATS: dict[str, type[np.floating[Any]]] = {"f16": np.float16, "f32": np.float32}


def _time(kind: int, nanoseconds: int, has_zone: bool = False) -> object:
    return (kind, *divmod(nanoseconds, _BILLION), has_zone)


def _nanoseconds_in(span: dt.timedelta) -> int:
    whole = (span.days * 86400 + span.seconds) * _BILLION + span.microseconds * 1000
    return whole + int(getattr(span, "nanoseconds", 0))  # Those of pandas are finer.


def _of_numpy_time(value: np.datetime64 | np.timedelta64) -> object:
    if np.isnat(value):
        return None
    kind = _TIMESTAMP if isinstance(value, np.datetime64) else _DURATION
    unit = np.datetime_data(value.dtype)[0]
    unit = unit if unit in _NANOSECONDS else "s" if unit in "YMWDhm" else "ns"
    count = value.astype(f"{value.dtype.kind}8[{unit}]").astype(np.int64)
    return _time(kind, int(count) * _NANOSECONDS[unit])


def _of_arrow_scalar(value: ArrowScalar) -> object:
    """Its `as_py` would drop nanoseconds."""
    kind = {"time64": _TIME, "timestamp": _TIMESTAMP, "duration": _DURATION}.get(
        str(value.type).partition("[")[0]
    )
    if kind is None or not value.is_valid:
        return _exact(value.as_py())
    has_zone = getattr(value.type, "tz", None) is not None
    return _time(kind, value.value * _NANOSECONDS[value.type.unit], has_zone)


def _of_datetime(value: dt.datetime) -> object:
    if value != value:  # It is pandas' NaT.
        return None
    offset = value.utcoffset()
    clock = dt.datetime.combine(value.date(), value.time())
    since = _nanoseconds_in(clock - _EPOCH) + getattr(value, "nanosecond", 0)
    return _time(_TIMESTAMP, since - _nanoseconds_in(offset or dt.timedelta()), offset is not None)


def _exact(value: object) -> object:
    match value:
        case None:
            return None
        case str():
            return value.encode()
        case bytes() | bytearray() | memoryview():
            return bytes(value)
        case uuid.UUID():
            return value.bytes
        case np.datetime64() | np.timedelta64():
            return _of_numpy_time(value)
        case int() | np.integer() | np.bool_():
            return (str(int(value)),)
        case float() | np.floating():
            return float(value)
        case Decimal():
            return (str(value),) if value.is_finite() else float(value)
        case dt.datetime():
            return _of_datetime(value)
        case dt.date():
            return _time(_DATE, _nanoseconds_in(value - _EPOCH.date()))
        case dt.time() if value.tzinfo is None:
            return _time(_TIME, _nanoseconds_in(dt.datetime.combine(_EPOCH, value) - _EPOCH))
        case dt.timedelta():
            return _time(_DURATION, _nanoseconds_in(value))
    if hasattr(value, "as_py"):
        return _of_arrow_scalar(value)
    raise UsageError(f"a filter cannot compare with {value!r}, a {type(value).__name__}")


def _rounded(value: float, dtype: str) -> float:
    """To the type of a narrow column, unless a finite value would then equal infinity."""
    with np.errstate(all="ignore"):
        rounded = _NARROW_FLOATS.get(dtype, np.float64)(value)
    return float(rounded) if np.isfinite(rounded) else value


def _is_condition(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) > 0 and isinstance(item[0], str)


def _checked(condition: Sequence[Any], dtype_of: DtypeOf) -> tuple[str, str, list[object]]:
    if not (_is_condition(condition) and len(condition) == 3 and isinstance(condition[1], str)):
        raise UsageError(f"a filter's condition is (column, operator, value), not {condition!r}")
    column, operator, value = condition
    if operator not in ("in", "not in"):
        value = [value]
    elif isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise UsageError(f'"{operator}" takes a collection of values, not {value!r}')
    # A Python float has no width of its own. NumPy's float64, which derives from it, has one.
    members = (_rounded(own, dtype_of(column)) if type(own) is float else own for own in value)
    return column, operator, [_exact(own) for own in members]


def alternatives_of(
    given: Filter | None, dtype_of: DtypeOf
) -> list[list[tuple[str, str, list[object]]]]:
    """Lists of conditions, of which one must hold in full. With none, every row passes."""
    if given is None:
        return []
    if not isinstance(given, list | tuple) or not all(isinstance(x, list | tuple) for x in given):
        raise UsageError(f"a filter is a list of (column, operator, value), not {given!r}")
    lists = [given] if any(map(_is_condition, given)) else given
    dtype_of = functools.cache(dtype_of)
    return [[_checked(condition, dtype_of) for condition in conditions] for conditions in lists]

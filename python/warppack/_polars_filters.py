"""From a predicate of Polars to a scan's filter that keeps at least the rows that match it.

It reads the predicate's JSON, in which the optimiser has given literals their columns' types. What
it does not know keeps all rows, so a change in that form costs speed and never a row.
"""

import json
import math
import operator
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import polars as pl

Filter: TypeAlias = list[list[tuple[str, str, Any]]]
ALL_ROWS: Filter = [[]]
NO_ROWS: Filter = []
MOST_ALTERNATIVES = 64

OPERATORS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
NEGATED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}
TEXTS = (pl.String, pl.Categorical, pl.Enum)


def both(one: Filter, other: Filter) -> Filter:
    if len(one) * len(other) > MOST_ALTERNATIVES:
        return min(one, other, key=len)
    return [first + second for first in one for second in other]


def either(one: Filter, other: Filter) -> Filter:
    return one + other if all(one + other) else ALL_ROWS


def from_count(count: int, dtype: pl.DataType) -> object:
    """A time that Polars holds as `count`. Its unit may be finer than the file's."""
    epoch = datetime(1970, 1, 1, tzinfo=timezone.utc if getattr(dtype, "time_zone", None) else None)
    if dtype == pl.Time:
        if count % 1000:
            raise OverflowError
        return (epoch + timedelta(microseconds=count // 1000)).time()
    if getattr(dtype, "time_unit", None) != "ms":
        return count
    span = timedelta(milliseconds=count)
    return span if dtype == pl.Duration else epoch + span


def value_of(node: object, dtype: pl.DataType) -> Any:  # noqa: ANN401
    """None unless it is a literal that Polars compares exactly with a column of `dtype`."""
    match node:
        case {"Literal": {"Scalar": dict(scalar)}}:
            ((kind, value),) = scalar.items()
        case _:
            return None
    match kind, value:
        case "Boolean", bool() if dtype == pl.Boolean:
            return value
        case _, int() if "Int" in kind and dtype.is_integer():
            return value
        case "Float64", float() if dtype == pl.Float64:
            return value
        case "Float32", float() if dtype == pl.Float32:
            # JSON has its shortest digits, which in rare cases round to another through a double.
            return float(single) if float(str(single := np.float32(value))) == value else None
        case "Decimal", [int(digits), int(), int(scale)] if dtype == pl.Decimal:
            return Decimal(f"{digits}e{-scale}")
        case "String", str() if dtype in TEXTS:
            return value
        case "Binary", list() if dtype == pl.Binary:
            return bytes(value)
        case "Date" | "Time", int() if kind == type(dtype).__name__:
            return from_count(value, dtype)
        case "Datetime" | "Duration", [int(count), str(unit), *_] if kind == type(dtype).__name__:
            return from_count(count, dtype) if UNITS[unit] == dtype.time_unit else None
    return None


def members_of(node: object, dtype: pl.DataType) -> list[Any] | None:
    """Those that are not null, if it is a literal list of the column's own type."""
    match node:
        case {"Literal": {"Scalar": {"List": list(stream)}} | {"Series": list(stream)}}:
            members = pl.read_ipc_stream(bytes(stream)).to_series()
        case _:
            return None
    if members.dtype == pl.List and len(members) == 1 and not members.has_nulls():
        members = members[0]
    are_alike = (
        members.dtype == dtype
        or (members.dtype in TEXTS and dtype in TEXTS)
        or (members.dtype.is_integer() and dtype.is_integer())
    )
    if not are_alike or dtype.is_nested():
        return None
    if dtype.is_temporal():
        return [from_count(own, dtype) for own in members.drop_nulls().to_physical()]
    return list(members.drop_nulls())


class Translator:
    def __init__(self, schema: pl.Schema) -> None:
        self._schema = schema

    def rows_where(self, node: object, outcome: bool) -> Filter:
        """At least those for which it is true, or false. For others it may be null."""
        match node:
            case {"Column": str(name)} if self._schema[name] == pl.Boolean:
                return [[(name, "==", outcome)]]
            case {"Literal": {"Scalar": {"Null": _}}}:
                return NO_ROWS
            case {"Literal": {"Scalar": {"Boolean": bool(value)}}}:
                return ALL_ROWS if value == outcome else NO_ROWS
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}}:
                return self._binary(left, op, right, outcome)
            case {"Ternary": {"predicate": test, "truthy": chosen, "falsy": other}}:
                first = both(self.rows_where(test, True), self.rows_where(chosen, outcome))
                return either(first, self.rows_where(other, outcome))
            case {"Function": {"input": list(inputs), "function": {"Boolean": function}}}:
                return self._function(function, inputs, outcome)
        return ALL_ROWS

    def _binary(self, left: object, op: str, right: object, outcome: bool) -> Filter:
        if op in OPERATORS:
            return self._comparison(left, OPERATORS[op], right, outcome)
        if op not in ("And", "Or"):
            return ALL_ROWS
        join = both if (op == "And") == outcome else either
        return join(self.rows_where(left, outcome), self.rows_where(right, outcome))

    def _comparison(self, left: object, op: str, right: object, outcome: bool) -> Filter:
        op = op if outcome else NEGATED[op]
        match left, right:
            case {"Column": str(name)}, literal:
                pass
            case literal, {"Column": str(name)}:
                op = MIRRORED.get(op, op)
            case _:
                return ALL_ROWS
        dtype = self._schema[name]
        if (value := value_of(literal, dtype)) is None:
            return ALL_ROWS
        if isinstance(dtype, pl.Enum):
            # It is ordered as it was declared, and Polars raises for a word that it lacks.
            words = dtype.categories.to_list()
            if value not in words:
                return ALL_ROWS
            if op in ORDERS:
                rank = words.index(value)
                return [[(name, "in", [own for n, own in enumerate(words) if ORDERS[op](n, rank)])]]
        if dtype.is_float() and op in (">", ">="):  # To Polars, NaN is the greatest.
            return [[(name, op, value)], [(name, "in", [math.nan])]]
        return [[(name, op, value)]]

    def _function(self, function: object, inputs: list[Any], outcome: bool) -> Filter:
        among = "in" if outcome else "not in"
        match function, inputs:
            case "Not", [inner]:
                return self.rows_where(inner, not outcome)
            case "IsNotNull", _:
                return self._function("IsNull", inputs, not outcome)
            case "IsNull", [{"Column": str(name)}] if not self._schema[name].is_nested():
                return [[(name, among, [None])]]
            case "IsNan", [{"Column": str(name)}] if self._schema[name].is_float():
                return [[(name, among, [math.nan])]]
            case {"IsBetween": {"closed": str(closed)}}, [column, low, high]:
                above = "GtEq" if closed in ("Both", "Left") else "Gt"
                below = "LtEq" if closed in ("Both", "Right") else "Lt"
                return (both if outcome else either)(
                    self._binary(column, above, low, outcome),
                    self._binary(column, below, high, outcome),
                )
            case {"IsIn": {"nulls_equal": bool(nulls_equal)}}, [{"Column": str(name)}, literal]:
                if (members := members_of(literal, self._schema[name])) is not None:
                    return [[(name, among, members + [None] * (nulls_equal and outcome))]]
        return ALL_ROWS


def filter_for(predicate: pl.Expr, schema: pl.Schema) -> Filter:
    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
        return Translator(schema).rows_where(tree, True)
    except (pl.exceptions.PolarsError, OverflowError, RecursionError):
        return ALL_ROWS  # It has no JSON, a time that Python cannot hold, or thousands of terms.

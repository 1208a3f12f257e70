"""A column's type from Arrow's C interface, so that a filter works without pyarrow."""

import ctypes


class _Schema(ctypes.Structure):
    """The start of `ArrowSchema`."""


_Schema._fields_ = (
    ("format", ctypes.c_char_p),
    ("name", ctypes.c_char_p),
    ("metadata", ctypes.c_void_p),
    ("flags", ctypes.c_int64),
    ("n_children", ctypes.c_int64),
    ("children", ctypes.POINTER(ctypes.POINTER(_Schema))),
    ("dictionary", ctypes.POINTER(_Schema)),
)
_schema_in = ctypes.PYFUNCTYPE(ctypes.POINTER(_Schema), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def format_of_first_column(capsule: object) -> str:
    """The format string of its values, also if they are in a dictionary or in runs."""
    column = _schema_in(capsule, b"arrow_schema")[0].children[0][0]
    while column.dictionary or column.format == b"+r":
        column = (column.dictionary or column.children[1])[0]
    return str(column.format.decode())

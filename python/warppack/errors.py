"""What warppack raises."""


class Error(Exception):
    """The base of all others."""


class UsageError(Error, ValueError):
    """The caller asked for something that cannot be done."""


class DataError(Error, ValueError):
    """The bytes are damaged, cut or foreign."""


class UnsupportedError(Error, NotImplementedError):
    """The data needs a newer warppack."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class DeviceError(Error, RuntimeError):
    """There is no GPU, it has too little memory, or CUDA failed."""

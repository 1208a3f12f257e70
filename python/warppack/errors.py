"""The exceptions that warppack raises."""


class Error(Exception):
    """The base class of warppack's exceptions."""


class UsageError(Error, ValueError):
    """An argument is invalid, or the operation does not apply to the data."""


class DataError(Error, ValueError):
    """The compressed data is corrupt, truncated or in an unknown format."""


class UnsupportedError(Error, NotImplementedError):
    """The data needs a newer warppack, or the call needs a feature that is not supported."""


class FileError(Error, OSError):
    """A file could not be read or written.

    For the common values of `errno`, the exception is also an instance of the matching built-in
    class, such as `FileNotFoundError` or `PermissionError`.
    """


class MissingFileError(FileError, FileNotFoundError):
    """The file, or a folder on its path, does not exist."""


class FilePermissionError(FileError, PermissionError):
    """The file may not be read or written."""


class FileIsDirectoryError(FileError, IsADirectoryError):
    """The path names a folder."""


class FileNotInDirectoryError(FileError, NotADirectoryError):
    """A component of the path is not a folder."""


class ClosedPipeError(FileError, BrokenPipeError):
    """The reader of the pipe has closed it."""


class DeviceError(Error, RuntimeError):
    """No GPU is available, the GPU is out of memory, or a CUDA call failed."""


def file_error(code: int, reason: str, path: str) -> FileError:
    """Makes the subclass of `FileError` that matches an `errno`. The extension calls this."""
    builtin = type(OSError(code, reason))
    kinds: list[type[FileError]] = [FileError, *FileError.__subclasses__()]
    return next((own for own in kinds if issubclass(own, builtin)), FileError)(code, reason, path)

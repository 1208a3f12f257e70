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
    """A file could not be read or written. With an `errno`, it is also Python's class for that."""


class MissingFileError(FileError, FileNotFoundError):
    """The file, or a folder on its path, does not exist."""


class FilePermissionError(FileError, PermissionError):
    """The file may not be read or written."""


class FileIsDirectoryError(FileError, IsADirectoryError):
    """The path names a folder."""


class FileNotInDirectoryError(FileError, NotADirectoryError):
    """A part of the path is no folder."""


class ClosedPipeError(FileError, BrokenPipeError):
    """The pipe's reader has gone."""


class DeviceError(Error, RuntimeError):
    """There is no GPU, it has too little memory, or CUDA failed."""


def file_error(code: int, reason: str, path: str) -> FileError:
    builtin = type(OSError(code, reason))
    kinds: list[type[FileError]] = [FileError, *FileError.__subclasses__()]
    return next((own for own in kinds if issubclass(own, builtin)), FileError)(code, reason, path)

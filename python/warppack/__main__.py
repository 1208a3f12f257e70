"""Runs the `warppack` program, which the package carries."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from warppack import _core


def main() -> NoReturn:
    os.execv(Path(_core.__file__).parent / "bin" / "warppack", ["warppack", *sys.argv[1:]])


if __name__ == "__main__":
    main()

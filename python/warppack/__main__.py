"""Runs the bundled CLI, except for `warppack convert`, which is written in Python."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from warppack import _core


def main() -> NoReturn:
    if sys.argv[1:2] == ["convert"]:
        from warppack._convert import command

        for number in (signal.SIGINT, signal.SIGPIPE):  # These end the CLI with no message.
            signal.signal(number, signal.SIG_DFL)
        sys.exit(command.main(sys.argv[2:]))
    os.execv(Path(_core.__file__).parent / "bin" / "warppack", ["warppack", *sys.argv[1:]])


if __name__ == "__main__":
    main()

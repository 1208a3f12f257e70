"""What the command says on the standard error."""

import sys
from collections.abc import Sequence

from warppack._convert.options import Options
from warppack._progress import Meter


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.0f} PB"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Report:
    def __init__(self, given: Options) -> None:
        self._given = given
        self._meter = Meter(None, None)
        self._warnings: list[str] = []

    def start_bar(self, total: int | None, unit: str) -> Meter:
        self._meter.close()
        self._meter = Meter(sys.stderr.isatty() and not self._given.quiet, total, unit)
        return self._meter

    def warn(self, line: str) -> None:
        """Of a guess, or of what is left out. It is said at the end, even with -q."""
        self._warnings.append(f"warppack: {self._given.input_name}: {line}")

    def finish(self, rows: int, sizes: Sequence[int]) -> None:
        self.close()
        summary = f"{counted(rows, 'row')}, {' -> '.join(map(format_size, sizes))}"
        last = [] if self._given.quiet else [f"{self._given.output_name}: {summary}"]
        for line in self._warnings + last:
            print(line, file=sys.stderr)

    def close(self) -> None:
        self._meter.close()

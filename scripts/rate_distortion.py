"""Plots PSNR against bits per value for warppack's presets, SZ3 and ZFP.

Fields are raw files named NAME.SHAPE.DTYPE, as in temperature.17x96x192.f32.
It also prints the ratios, with those of a smooth field that it makes, and speeds on one core.
Needs scripts/requirements.txt.
"""

import argparse
import io
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import matplotlib.pyplot as plt
import numpy as np
import numpy.typing as npt

Values = npt.NDArray[np.floating]

DTYPES = {"f32": "<f4", "f64": "<f8"}
RELATIVE_BOUNDS = (3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4)
PRESETS = ("fast", "auto", "small")
SMALLEST_FILL = 1e20
TIMED_BOUND = 1e-3
TIMED_RUNS = 5

# Each gives the HDF5 filter for an absolute bound.
PEERS: dict[str, Callable[[float], Mapping[str, object]]] = {
    "SZ3": lambda bound: hdf5plugin.SZ3(absolute=bound),
    "ZFP": lambda bound: hdf5plugin.Zfp(accuracy=bound),
}


@dataclass(frozen=True)
class Field:
    path: Path
    name: str
    shape: str
    dtype: str

    def read(self) -> Values:
        extents = [int(extent) for extent in self.shape.split("x")]
        return np.fromfile(self.path, DTYPES[self.dtype]).reshape(extents)


@dataclass(frozen=True)
class Point:
    relative_bound: float
    ratio: float
    bits_per_value: float
    psnr: float
    encode_gb_per_s: float
    decode_gb_per_s: float


Curves = dict[str, list[Point]]


def fields_in(folder: Path) -> list[Field]:
    named = ((path, path.name.rsplit(".", 2)) for path in sorted(folder.iterdir()))
    return [Field(path, *parts) for path, parts in named if len(parts) == 3 and parts[2] in DTYPES]


def make_smooth_field(folder: Path) -> Field:
    """A Gaussian field of 256 points a side, with a power spectrum of k^-8."""
    side = 256
    spectrum = np.fft.rfftn(np.random.default_rng(1).standard_normal((side,) * 3))
    squares = np.fft.fftfreq(side, 1 / side) ** 2
    k_squared = squares[:, None, None] + squares[None, :, None] + squares[: side // 2 + 1]
    k_squared[0, 0, 0] = math.inf
    field = Field(folder / "smooth", "smooth", f"{side}x{side}x{side}", "f32")
    np.fft.irfftn(spectrum / k_squared**2).astype(DTYPES[field.dtype]).tofile(field.path)
    return field


def measure_preset(program: Path, field: Field, preset: str) -> list[Point]:
    command = [str(program), "bench", str(field.path), "--json", "--pipeline", preset]
    command += ["--dtype", field.dtype, "--shape", field.shape, "--device", "cpu", "--threads", "1"]
    command += ["--rel", ",".join(map(str, RELATIVE_BOUNDS))]
    rows = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return [
        Point(
            encoding["bound"],
            encoding["ratio"],
            encoding["bits_per_value"],
            encoding["psnr"] or math.inf,
            encoding["gb_per_s"],
            decoding["gb_per_s"],
        )
        for encoding, decoding in zip(rows[::2], rows[1::2], strict=True)
    ]


def through_filter(
    values: Values, options: Mapping[str, object], runs: int
) -> tuple[Values, int, list[float]]:
    """Returns the restored values, their stored size as one chunk, and both median speeds."""
    seconds = []
    for _ in range(runs):
        stored = io.BytesIO()
        start = time.perf_counter()
        with h5py.File(stored, "w") as file:
            file.create_dataset("field", data=values, chunks=values.shape, **options)
        written = time.perf_counter()
        # Opened anew, or the chunk cache would hand back the original.
        with h5py.File(stored, "r") as file:
            restored, size = file["field"][...], file["field"].id.get_storage_size()
        seconds.append((written - start, time.perf_counter() - written))
    speeds = [values.nbytes / statistics.median(way) / 1e9 for way in zip(*seconds, strict=True)]
    return restored, size, speeds


def measure_peer(field: Field, peer: str) -> list[Point]:
    """Leaves out, and reports, the runs in which a value or a fill passes the bound."""
    values = field.read()
    exact = values.astype(np.float64)
    is_data = np.abs(exact) < SMALLEST_FILL
    span = float(np.ptp(exact[is_data]))
    points = []
    for relative in RELATIVE_BOUNDS:
        runs = TIMED_RUNS if relative == TIMED_BOUND else 1
        restored, size, speeds = through_filter(values, PEERS[peer](relative * span), runs)
        with np.errstate(invalid="ignore"):
            errors = np.abs(restored - exact)
        if not np.all(errors[np.isfinite(exact)] <= relative * span):
            print(f"{field.name}: {peer} breaks a bound of {relative} and is left out")
            continue
        mean_square = float(np.mean(errors[is_data] ** 2))
        psnr = 10 * math.log10(span**2 / mean_square) if mean_square else math.inf
        points.append(Point(relative, values.nbytes / size, 8 * size / values.size, psnr, *speeds))
    return points


def measure(program: Path, field: Field) -> Curves:
    ours = {f"warppack {preset}": measure_preset(program, field, preset) for preset in PRESETS}
    return ours | {peer: measure_peer(field, peer) for peer in PEERS}


def print_ratios(field: Field, curves: Curves) -> None:
    print(f"{field.name:<24}" + "".join(f"{bound:>9g}" for bound in RELATIVE_BOUNDS), end="")
    print(f"   GB/s at {TIMED_BOUND:g}")
    for label, points in curves.items():
        ratios = {point.relative_bound: f"{point.ratio:.2f}" for point in points}
        cells = [f"{ratios.get(bound, '-'):>9}" for bound in RELATIVE_BOUNDS]
        cells += [
            f"   {point.encode_gb_per_s:.3f} / {point.decode_gb_per_s:.3f}"
            for point in points
            if point.relative_bound == TIMED_BOUND
        ]
        print(f"  {label:<22}" + "".join(cells))


def plot(results: Mapping[Field, Curves], output: Path) -> None:
    # Text stays text, which keeps the file small, and a fixed salt makes it repeatable.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warppack", "font.size": 9})
    plt.rcParams["font.sans-serif"] = ["DejaVu Sans"]
    columns = 3
    rows = len(results) // columns + 1
    figure, grid = plt.subplots(
        rows, columns, figsize=(10, 3 * rows), squeeze=False, layout="constrained"
    )
    panels = list(grid.flat)
    for panel, (field, curves) in zip(panels, results.items(), strict=False):
        for label, points in curves.items():
            bits = [point.bits_per_value for point in points]
            style = "--" if label in PEERS else "-"
            panel.plot(bits, [point.psnr for point in points], style, marker=".", label=label)
        missing = [label for label, points in curves.items() if not points]
        note = f"\n({', '.join(missing)}: bound not kept)" if missing else ""
        panel.set(title=field.name + note, xlabel="bits per value", ylabel="PSNR, dB", xlim=0)
        panel.locator_params(nbins=5)
    for spare in panels[len(results) :]:
        spare.set_axis_off()
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", type=Path, help="a folder of fields")
    parser.add_argument("--program", type=Path, default=Path("build/release/bin/warppack"))
    parser.add_argument("--output", type=Path, default=Path("docs/rate-distortion.svg"))
    given = parser.parse_args()
    if not given.program.is_file():
        parser.error(f"{given.program} is not built; run make, or give --program")
    fields = fields_in(given.fields) if given.fields.is_dir() else []
    if not fields:
        parser.error(f"{given.fields} holds no file named NAME.SHAPE.f32 or NAME.SHAPE.f64")

    results = {field: measure(given.program.resolve(), field) for field in fields}
    for field, curves in results.items():
        print_ratios(field, curves)
    plot(results, given.output)
    with tempfile.TemporaryDirectory() as folder:
        smooth = make_smooth_field(Path(folder))
        print_ratios(smooth, measure(given.program.resolve(), smooth))


if __name__ == "__main__":
    main()

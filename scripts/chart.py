"""Draws the manual's charts from the JSON of warppack-bench and bench/python/defaults.py.

Needs scripts/requirements.txt.
"""

import argparse
import json
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OPERATIONS = {"encode": "Compression", "decode": "Decompression"}
CODEC_NAMES = {"ans": "ANS", "bitcomp": "Bitcomp", "lz4": "LZ4", "zstd": "Zstd"}


@dataclass(frozen=True)
class Row:
    suite: str
    input: str
    impl: str
    op: str
    bytes: int
    gb_per_s: float
    ratio: float
    device: str
    workspace_bytes: int = 0


@dataclass(frozen=True)
class Contest:
    suite: str
    folder: str
    pipeline: str
    peer_codec: str


CONTESTS = {
    "rANS on bytes": Contest("ans", "bytes", "ans", "ans"),
    "weights; float16 mode": Contest("floats", "tensors", "float_split > ans", "ans-f16"),
    "LZ4": Contest("lz4", "bytes", "lz4", "lz4"),
    "bytes, small; Zstd": Contest("lz4", "bytes", "small", "zstd"),
    "columns; Bitcomp": Contest("columns", "columns", "auto", "bitcomp"),
    "fields, fast; Bitcomp": Contest("fields", "fields", "fast", "bitcomp-lossy"),
    "fields, auto; Bitcomp": Contest("fields", "fields", "auto", "bitcomp-lossy"),
}


def mean_speed(rows: list[Row], contest: Contest, maker: str, op: str) -> float:
    """Over the folder's files, without those that a note in brackets sets apart."""
    impl = f"{maker}:{contest.pipeline if maker == 'warppack' else contest.peer_codec}"
    speeds = [
        row.gb_per_s
        for row in rows
        if (row.suite, row.impl, row.op) == (contest.suite, impl, op)
        and re.fullmatch(rf"{contest.folder}/\S+", row.input)
    ]
    if not speeds:
        raise SystemExit(f"chart.py: the suite {contest.suite} has no GPU row for {impl}")
    return statistics.geometric_mean(speeds)


def draw_peers(panel: Axes, rows: list[Row], op: str) -> None:
    peers = {row.impl.partition(":")[0] for row in rows if row.impl.startswith("nvcomp-")}
    makers = ["warppack", *sorted(peers)]
    height = 0.8 / len(makers)
    for number, maker in enumerate(makers):
        places = [place - 0.4 + (number + 0.5) * height for place in range(len(CONTESTS))]
        speeds = [mean_speed(rows, contest, maker, op) for contest in CONTESTS.values()]
        shade = "C0" if number == 0 else str(0.9 - 0.5 * number / len(peers))
        panel.barh(places, speeds, height, color=shade, label=maker)
    panel.set_yticks(range(len(CONTESTS)), list(CONTESTS) if op == "encode" else [])
    panel.set(title=OPERATIONS[op], xlabel="GB/s", ylim=(len(CONTESTS) - 0.5, -0.5))


def draw_sizes(panel: Axes, rows: list[Row], op: str) -> None:
    curves: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if (row.suite, row.op) == ("sizes", op):
            curves[f"{row.input.partition('/')[0]}, {row.impl.partition(':')[2]}"].append(row)
    for label, curve in curves.items():
        mebibytes = [row.bytes / 2**20 for row in curve]
        panel.loglog(mebibytes, [row.gb_per_s for row in curve], marker=".", label=label)
    panel.set(xlabel="MiB", ylabel="GB/s")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter("{x:g}")
    panel.minorticks_off()


def kernels_chart(rows: list[Row]) -> Figure:
    figure, (peers, sizes) = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
    for column, op in enumerate(OPERATIONS):
        draw_peers(peers[column], rows, op)
        draw_sizes(sizes[column], rows, op)
    peers[0].legend(loc="center right", frameon=False)
    sizes[0].legend(frameon=False)
    figure.suptitle(f"Kernel time only, on an {rows[0].device}")
    return figure


def label_of(impl: str) -> str:
    maker, _, codec = impl.partition(":")
    if maker == "warppack":
        return "warppack, default" if codec == "auto" else f"warppack, {codec}"
    return f"nvCOMP {maker.partition('-')[2].removesuffix('.0')} {CODEC_NAMES[codec]}"


def defaults_chart(rows: list[Row]) -> Figure:
    lossless = [row for row in rows if row.input.startswith("everyday/")]
    impls = list(dict.fromkeys(row.impl for row in lossless))
    colours = ["C0" if impl.startswith("warppack:") else "0.7" for impl in impls]
    measures = [
        ("Compression ratio", "encode", "ratio", "{:.2f}"),
        *((f"{title}, GB/s", op, "gb_per_s", "{:,.0f}") for op, title in OPERATIONS.items()),
    ]
    figure, panels = plt.subplots(1, 3, figsize=(9, 2.3), sharey=True, layout="constrained")
    for panel, (title, op, field, style) in zip(panels, measures, strict=True):
        means = [
            statistics.geometric_mean(
                getattr(row, field) for row in lossless if (row.impl, row.op) == (impl, op)
            )
            for impl in impls
        ]
        bars = panel.barh(list(map(label_of, impls)), means, color=colours)
        panel.bar_label(bars, fmt=style, padding=3)
        panel.set_title(title, loc="left")
        panel.set(xticks=[], xlim=(0, 1.2 * max(means)))
        panel.tick_params(left=False)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    count = len({row.input for row in lossless})
    caption = (
        f"Lossless, whole Python calls on an {rows[0].device}; geometric means of {count} arrays"
    )
    figure.supxlabel(caption, fontsize="medium")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=argparse.FileType(), nargs="+")
    parser.add_argument("--folder", type=Path, default=Path("docs"))
    given = parser.parse_args()
    rows = [Row(**row) for file in given.rows for row in json.load(file) if row["device"] != "cpu"]

    # Text stays text, which keeps the file small, and a fixed salt makes it repeatable.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warppack", "font.size": 9})
    plt.rcParams["font.sans-serif"] = ["DejaVu Sans"]
    if whole_calls := [row for row in rows if row.suite == "defaults"]:
        defaults_chart(whole_calls).savefig(given.folder / "defaults.svg", metadata={"Date": None})
    if kernels := [row for row in rows if row.suite != "defaults"]:
        kernels_chart(kernels).savefig(given.folder / "performance.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()

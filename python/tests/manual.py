"""Runs the manual's Python and shell snippets, and compares what they print with what it shows.

A block fenced as `output` is what the snippet before it prints, where `...` stands for anything.
A comment on the line before a snippet can say `<!-- needs a GPU -->` or `<!-- not run: WHY -->`.
"""

import contextlib
import doctest
import io
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import warppack

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LANGUAGES = ("python", "sh")


@dataclass
class Block:
    language: str
    text: str
    remark: str
    line: int

    @property
    def is_tested(self):
        return self.language in LANGUAGES and not self.remark.startswith("not run: ")


def pages():
    """Their paths from the project's root, which is how the functions here name a page."""
    return ["README.md", *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/**/*.md"))]


def blocks(page):
    text = (ROOT / page).read_text()
    return [
        Block(found[2], found[3], found[1] or "", text.count("\n", 0, found.start(3)))
        for found in FENCE.finditer(text)
    ]


def snippets(page, language):
    found = [block.text for block in blocks(page) if block.language == language]
    assert found
    return found


def shell(commands):
    """Returns what they print on both streams."""
    functions = 'warppack() { "$PYTHON" -m warppack "$@"; }; python() { "$PYTHON" "$@"; }\n'
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", functions + commands],
        env=os.environ | {"PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}"
    return done.stdout


def run_block(page, block, scope):
    if block.language == "sh":
        return shell(block.text)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile("\n" * block.line + block.text, ROOT / page, "exec"), scope)
    return printed.getvalue()


def assert_shows(page, shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(shown.text, printed, flags)
    assert matches, f"{page}:{shown.line} shows\n{shown.text}but its snippet prints\n{printed}"


def run_page(page):
    """Runs its snippets in order in the working folder, and returns their Python variables."""
    assert not Path.cwd().is_relative_to(ROOT), "the snippets would write into the checkout"
    scope = {}
    printed = None
    for block in blocks(page):
        if block.language == "output":
            if printed is not None:
                assert_shows(page, block, printed)
        elif block.is_tested and not (block.remark == "needs a GPU" and warppack.why_no_gpu()):
            printed = run_block(page, block, scope)
        else:
            printed = None
    return scope


def assert_holds_within_a_thousandth(path, original):
    (restored,) = warppack.load(path).values()
    assert 0.9e-3 < np.abs(restored - original.astype(float)).max() / np.ptp(original) <= 1e-3

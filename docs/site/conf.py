"""Sphinx's configuration. `make docs` runs it with the project's root as the source folder."""

import re
import shutil
import sys
from pathlib import Path

import tomllib
from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(HERE))

project = "warppack"
release = re.findall(r"project\(warppack VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
extensions = ["myst_parser", "sphinx_copybutton", "cpp_api", "python_api"]

# Examples become pages too, so that a link to one opens in the browser.
EXAMPLE_LANGUAGES = {".c": "c", ".cpp": "cpp", ".cu": "cuda", ".cuh": "cuda", ".py": "python"}
source_suffix = dict.fromkeys([".md", *EXAMPLE_LANGUAGES], "markdown")
root_doc = "README"
include_patterns = ["*.md", "docs/**.md", "src/**.md", "tests/**.md", "examples/*"]
exclude_patterns = [".*", "build", "dist"]

myst_heading_anchors = 6  # The same anchors as on GitHub.
myst_enable_extensions = ["deflist", "strikethrough"]
smartquotes = False
highlight_language = "none"
suppress_warnings = ["misc.highlighting_failure"]

html_theme = "furo"
html_title = f"warppack {release}"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_theme_options = {"top_of_page_buttons": []}
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

NAVIGATION = tomllib.loads((HERE / "navigation.toml").read_text())


def complete_page(app: Sphinx, page: str, source: list[str]) -> None:
    """Adds what only the site needs, so that the files stay plain Markdown."""
    path = Path(app.env.doc2path(page))
    if language := EXAMPLE_LANGUAGES.get(path.suffix):
        source[0] = f"# {path.name}\n\n````{language}\n{source[0]}````\n"
    for caption, entries in NAVIGATION.get(page, {}).items():
        options = [":glob:", ":hidden:" if page == root_doc else ":titlesonly:"]
        options += [f":caption: {caption}"] if caption else []
        source[0] += "\n".join(["\n\n```{toctree}", *options, "", *entries, "```\n"])


def add_index(app: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", complete_page)
    app.connect("build-finished", add_index)

"""Replaces `<!-- header: PATH -->` in a page with the reference of that C++ or C header.

Doxygen parses the headers, and this turns its XML into Sphinx's declarations, in source order.
Breathe cannot select a header whose name occurs in two folders, such as cpu.hpp.
"""

import functools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from sphinx.application import Sphinx
from sphinx.domains import Domain
from sphinx.domains.c import CDomain
from sphinx.domains.cpp import CPPDomain

ROOT = Path(__file__).parents[2]
XML = ROOT / "build/docs-work/xml"
HEADER = re.compile(r"^<!-- header: (\S+) -->$", re.MULTILINE)
MARKUP = {
    "computeroutput": "`{}`",
    "listitem": "- {}\n",
    "itemizedlist": "\n\n{}\n\n",
    "para": "{}\n\n",
    "verbatim": "\n\n```cpp\n{}\n```\n\n",
}
DIRECTIVES = {"typedef": "type", "variable": "member", "enumvalue": "enumerator"}


def run_doxygen(app: Sphinx) -> None:
    pages = (page.read_text() for page in (ROOT / "docs/api").rglob("*.md"))
    headers = " ".join(sorted(HEADER.findall("\n".join(pages))))
    XML.mkdir(parents=True, exist_ok=True)
    settings = {**os.environ, "HEADERS": headers, "XML": str(XML)}
    command = ["doxygen", str(Path(__file__).with_name("Doxyfile"))]
    if subprocess.run(command, cwd=ROOT / "src/warppack", env=settings).returncode != 0:
        sys.exit("Doxygen failed. Give each public name a comment, or hide it in `@cond INTERNAL`.")


@functools.cache
def compounds() -> dict[str, Element]:
    found = (own for file in XML.glob("*.xml") for own in parse(file).iterfind("compounddef"))
    return {own.attrib["id"]: own for own in found}


def text(node: Element, path: str) -> str:
    return " ".join("".join(own.itertext()) for own in node.iterfind(path))


def markdown(node: Element) -> str:
    inner = (node.text or "") + "".join(markdown(child) + (child.tail or "") for child in node)
    return MARKUP.get(node.tag, "{}").format(inner.strip())


def members(scope: Element) -> list[Element]:
    inner = (compounds()[own.attrib["refid"]] for own in scope.iterfind("innerclass"))
    found = [*scope.iterfind("sectiondef/memberdef"), *inner]
    # Deleted and defaulted members need no comment, and are left out without one.
    shown = (own for own in found if own.get("prot") == "public" and description(own))
    return sorted(shown, key=lambda own: int(own.findall("location")[0].attrib["line"]))


def description(node: Element) -> str:
    parts = [*node.findall("briefdescription"), *node.findall("detaileddescription")]
    return "\n\n".join(map(markdown, parts)).strip()


def signature(node: Element, name: str, is_c: bool) -> str:
    kind, type_, value = node.get("kind"), text(node, "type"), text(node, "initializer")
    parameters = [
        f"{text(own, 'type')} {text(own, 'declname')}"
        + (f" = {text(own, 'defval')}" if text(own, "defval") else "")
        for own in node.iterfind("templateparamlist/param")
    ]
    words = [f"template <{', '.join(parameters)}>"] if parameters else []
    words += [w for w in ("static", "virtual", "explicit", "constexpr") if node.get(w) == "yes"]
    if kind == "typedef":
        words += [type_, name] if is_c else [name] if "decltype" in type_ else [name, "=", type_]
    elif kind == "enum":
        words += [name] if is_c else [name, ":", type_]
    else:
        # Show a default or a constant, but not a formula over private names.
        is_formula = node.get("static") == "yes" and re.search("[a-z]{2}", value)
        words += [type_.removeprefix("constexpr"), name + text(node, "argsstring")]
        words += [] if is_formula else [value]
    if (base := text(node, "basecompoundref")) and "detail::" not in base:
        words += [": public", base]
    return " ".join(" ".join(words).split())


def render(node: Element, scope: str, is_c: bool, depth: int = 0) -> str:
    kind = node.get("kind", node.tag)
    name = text(node, "name") or text(node, "compoundname").split("::")[-1]
    children = node.findall("enumvalue") or members(node)
    body = [description(node), *(render(own, "", is_c, depth + 1) for own in children)]
    if is_c and kind == "enum" and not name:
        return "\n\n".join(body)
    directive = "enum-class" if node.get("strong") == "yes" else DIRECTIVES.get(kind, kind)
    fence = "`" * (8 - depth)
    head = f"{fence}{{{'c' if is_c else 'cpp'}:{directive}}} {signature(node, scope + name, is_c)}"
    options = "\n:no-contents-entry:" if depth > 0 and kind != "function" else ""
    return "\n\n".join([head + options, *body, fence])


def declarations(header: str) -> Iterator[tuple[int, str]]:
    is_c = header.endswith(".h")
    for scope in compounds().values():
        if scope.get("kind") == ("file" if is_c else "namespace"):
            prefix = "" if is_c else text(scope, "compoundname") + "::"
            for node in members(scope) if "::engine::" not in prefix else []:
                place = node.findall("location")[0].attrib
                if place["file"] == header:
                    yield int(place["line"]), render(node, prefix, is_c)


def render_header(match: re.Match[str]) -> str:
    return "\n\n".join(declaration for _, declaration in sorted(declarations(match[1])))


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = HEADER.sub(render_header, source[0])


class WithoutParameters(Domain):
    """Keeps the parameters of functions and templates out of the search results."""

    def get_objects(self) -> Iterator[tuple[str, str, str, str, str, int]]:
        return (own for own in super().get_objects() if not own[2].endswith("Param"))


class C(WithoutParameters, CDomain):
    pass


class Cpp(WithoutParameters, CPPDomain):
    pass


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_domain(C, override=True)
    app.add_domain(Cpp, override=True)
    app.connect("builder-inited", run_doxygen)
    app.connect("source-read", expand)
    return {"parallel_read_safe": True}

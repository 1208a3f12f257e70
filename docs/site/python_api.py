"""Replaces `<!-- module: NAME -->` in a page with that module's reference.

Griffe reads the sources and stubs without importing them. Sphinx's autodoc would need the compiled
extension and PyTorch, and would read the Markdown docstrings as reStructuredText.
"""

import functools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import griffe
from sphinx.application import Sphinx

Member = griffe.Object | griffe.Alias
MODULE = re.compile(r"^<!-- module: warppack\.?(\S*) -->$", re.MULTILINE)


@functools.cache
def package() -> Member:
    sources = Path(__file__).parents[2] / "python"
    return griffe.load("warppack", search_paths=[sources], allow_inspection=False)


def describe(member: Member) -> str:
    """Its docstring as Markdown, with the Google-style sections as definition lists."""
    if member.docstring is None:
        return ""
    parts, attributes = [], []
    for section in member.docstring.parse("google", warnings=False, returns_multiple_items=False):
        body, title = section.value, section.title or section.kind.value.capitalize()
        if section.kind.value == "text":
            parts.append(body)
            continue
        if section.kind.value == "attributes":
            attributes = [f"````{{py:attribute}} {a.name}\n{a.description}\n````" for a in body]
            continue
        if section.kind.value == "admonition":
            body = body.description
        elif section.kind.value == "examples":
            body = "\n\n".join(f"```pycon\n{t}\n```" if t[:3] == ">>>" else t for _, t in body)
        elif section.kind.value in ("returns", "yields"):
            body = "\n".join(item.description for item in body)
        else:
            names = (getattr(item, "name", item.annotation) for item in body)
            texts = (textwrap.indent(item.description, "  ").lstrip() for item in body)
            body = "\n".join(f"- `{n}`: {text}" for n, text in zip(names, texts, strict=True))
        parts.append(f"{title}\n: {textwrap.indent(body, '  ').lstrip()}")
    return "\n\n".join(parts + attributes)


def is_public(member: Member) -> bool:
    name = member.name
    if member.parent.is_module:
        is_own = not member.is_alias and not name.startswith("_") and member.has_docstring
        listed = member.parent.exports
        return (name in listed if listed else is_own) and not member.is_module
    return member.has_docstring and name != "__init__" and not re.match("_[^_]", name)


def signature(function: Member | None, is_method: bool) -> str:
    if function is None:
        return ""
    text = function.signature(name=" ", return_type=function.name != "__init__").strip()
    return re.sub(r"^\((self|cls)\b(, /)?(, )?", "(", text) if is_method else text


def render(owner: Member) -> Iterator[str]:
    is_method = owner.is_class
    for member in filter(is_public, owner.all_members.values()):
        body, options = [describe(member)], ""
        if member.is_class:
            constructor = member.all_members.get("__init__")
            kind = "exception" if member.name.endswith("Error") else "class"
            # Users never call a constructor whose arguments no docstring describes.
            own = [describe(constructor)] if constructor else []
            is_called = constructor and (own[0] or "Parameters\n:" in body[0])
            tail = signature(constructor, True) if is_called else ""
            if kind == "exception":
                own.append("Bases: " + ", ".join(f"`{base}`" for base in member.bases))
            body += [*own, *render(member)]
        elif member.is_function:
            kind, tail = "method" if is_method else "function", signature(member, is_method)
            options = "".join(f":{o}:\n" for o in member.labels & {"classmethod", "staticmethod"})
        else:
            kind, tail = "attribute" if is_method else "data", ""
            options = f":type: '{member.annotation}'\n" if member.annotation else ""
        fence = "`" * (4 if is_method else 5)
        content = "\n\n".join(body)
        yield f"{fence}{{py:{kind}}} {member.name}{tail}\n{options}\n{content}\n{fence}"


def render_module(match: re.Match[str]) -> str:
    module = package()[match[1]] if match[1] else package()
    return "\n\n".join([f"```{{py:module}} {module.path}\n```", describe(module), *render(module)])


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = MODULE.sub(render_module, source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", expand)
    return {"parallel_read_safe": True}

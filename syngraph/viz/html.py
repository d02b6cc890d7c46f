"""Filling the templates, so that whatever a user wrote stays text."""

import base64
import hashlib
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from syngraph.utils.formatting import ellipsize, ellipsize_middle, plural, points, printable, signed
from syngraph.version import __version__
from syngraph.viz import colours
from syngraph.viz.drawing import (
    HALO,
    LINE_WIDTH,
    OUTLINE,
    PHONE_WIDTH,
    THIN_LINE,
    Line,
    Point,
    padded,
)

_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("syngraph.viz"),
        autoescape=select_autoescape(["html"]),
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"colours": colours, "version": __version__}
    strokes = {"thin": THIN_LINE, "outline": OUTLINE, "halo": HALO}
    environment.globals["widths"] = strokes | {"page": 0.95 * LINE_WIDTH, "phone": PHONE_WIDTH}
    environment.filters |= {
        "plural": plural,
        "padded": padded,
        "percent": "{:.1%}".format,
        "ellipsize_middle": ellipsize_middle,
        "ellipsize": ellipsize,
        "signed": signed,
        "points": points,
        "corners": _corners,
        "path": _path,
        "markdown": _markdown,
        "sha256": _sha256,
    }
    return environment


def _printable(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.2f}"
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _corners(corners: list[Point]) -> str:
    return " ".join(f"{x:.2f},{y:.2f}" for x, y in corners)


def _path(line: Line) -> str:
    return " ".join(name + _corners(corners) for name, corners in line.commands())


def _sha256(script: str) -> str:
    """As a Content-Security-Policy names the one script that a page may run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _markdown(text: object) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(str(text)))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

"""An audit as one HTML file, with its sounds inside. It has no script, and needs no network."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import jinja2

from ...shortcuts.audit import check
from ...shortcuts.audit.result import Audit
from ..explanation.player import data_url
from ..tiles import REPORT_STYLE, tiles_html
from . import audit_text


def audit_html(audit: Audit, marks: Mapping[str, str | None] | None = None) -> bytes:
    """`marks` are the user's judgements, by suspects' keys."""
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        audit=audit,
        marks=marks or {},
        text=audit_text,
        check=check,
        tiles=partial(tiles_html, publish=data_url),
        style=REPORT_STYLE,
    )
    return page.encode()

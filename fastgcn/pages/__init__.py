"""Self-contained HTML pages, from the templates in this folder. Every value is escaped."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["count"] = "{:,}".format


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)

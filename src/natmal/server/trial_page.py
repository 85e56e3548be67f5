"""The page for trying a model. It is the same for all models, and makes its form from the OpenAPI description."""

import base64
import hashlib
from importlib import resources
from string import Template

from starlette.responses import HTMLResponse


def _asset(name: str) -> str:
    return (resources.files("natmal.server") / "assets" / name).read_text(encoding="utf-8")


def _hash_source(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def trial_page(needs_token: bool) -> HTMLResponse:
    """The browser is told to run only the page's own script, and to speak only to this server."""
    script, style = _asset("trial.js"), _asset("trial.css")
    html = Template(_asset("trial.html")).substitute(script=script, style=style, hidden="" if needs_token else "hidden")
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})

"""One HTML file that needs nothing else, and loads nothing."""

import base64
import hashlib
import html
import json
from dataclasses import dataclass
from importlib import resources
from typing import Any

from natmal._support.files import Target, writing
from natmal._support.json_values import plain

_SCRIPTS = ("common.js", "vectors.js", "classifier.js", "start.js")


def _asset(name: str) -> str:
    return (resources.files("natmal.report") / "assets" / name).read_text(encoding="utf-8")


@dataclass(repr=False)
class Page:
    """Save it, or let a notebook show it. ``content`` is all that it shows, as plain values."""

    title: str
    content: dict[str, Any]

    @property
    def html(self) -> str:
        """A model's words reach the page only as JSON, and its script only ever shows them as text."""
        script = "\n".join(map(_asset, _SCRIPTS))
        allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        content = json.dumps(plain({"title": self.title, **self.content}), ensure_ascii=False).replace("<", r"\u003c")
        return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; \
script-src 'sha256-{allowed}'">
<title>{html.escape(self.title)}</title>
<style>{_asset("page.css")}</style>
<main><noscript>This page needs JavaScript.</noscript></main>
<script type="application/json" id="content">{content}</script>
<script>{script}</script>
</html>
""".encode(errors="backslashreplace").decode()

    def save(self, path: Target) -> None:
        with writing(path) as stream:
            stream.write(self.html.encode())

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 760px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'

"""Serves `/widget.js`: the widget's modules, joined into one script.

One plain script works from any origin and under a strict Content-Security-Policy, with or without
`type="module"`. Joining only drops the lines that import, so the modules' top-level names must differ.
"""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

from fastapi import Request, Response

_MODULES = (
    *("client/elements", "client/connection", "client/storage", "client/outbox", "client/timeline"),
    *("client/chat", "client/attachments", "widget/visitor", "widget/presence", "widget/words"),
    *("widget/choice", "widget/items", "widget/picker", "widget/view", "widget/element"),
)


@cache
def _script() -> tuple[bytes, str]:
    """The script, and its ETag."""
    folder = Path(__file__).parent
    code = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _MODULES)
    code = re.sub(r"^import .*\n|^export ", "", code, flags=re.MULTILINE)
    style = json.dumps((folder / "widget/style.css").read_text("utf-8"))
    script = f'(() => {{\n"use strict";\nconst STYLE = {style};\n\n{code}}})();\n'.encode()
    return script, f'"{hashlib.sha256(script).hexdigest()[:20]}"'


async def widget_script(request: Request) -> Response:
    script, tag = _script()
    headers = {
        "ETag": tag,
        "Cache-Control": "no-cache",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "X-Content-Type-Options": "nosniff",
    }
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(script, headers=headers, media_type="text/javascript")

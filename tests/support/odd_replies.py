"""What a model under training may write."""

from tests.support.swatches import encoded

SVG = f'<img src="data:image/svg+xml;base64,{encoded(b"<svg>" + b"<g/>" * 80 + b"</svg>")}">'
MADE_UP_PNG = f"![a](data:image/png;base64,iVBORw0KGgo{'AAAANSUhEUg' * 40})"


def calling(function):
    return {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": function}]}


ODD_REPLIES = {
    "svg": {"role": "assistant", "content": SVG},
    "png": {"role": "assistant", "content": MADE_UP_PNG},
    "surrogate": {"role": "assistant", "content": "Half \ud83d"},
    "nameless": calling({"arguments": {"a": 1}}),
    "image argument": calling({"name": "draw", "arguments": {"type": "image_url", "image_url": "/etc/a.png"}}),
}

import math


def logprobs(pieces):
    """The content and `logprobs` of a reply. A piece is certain text, or a dict whose first key is the one chosen."""
    entries = []
    for piece in pieces:
        options = piece if isinstance(piece, dict) else {piece: 1}
        top = [{"token": text, "logprob": math.log(p) if p else -9999} for text, p in options.items()]
        entries.append(top[0] | {"top_logprobs": top})
    return "".join(entry["token"] for entry in entries), {"content": entries}

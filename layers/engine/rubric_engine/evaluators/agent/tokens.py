"""How many tokens a text takes at most, judged with no tokenizer."""

import re

# A short word is one token. Digits, marks and runs of capitals, of which ids and base64 are made, each take more.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[ \t]{2,4}|[^ ]")
BYTES_IN_A_TOKEN = 3
# Each job has its own nonce. If that changed what fits, a rerun would ask other questions and pay again.
_NONCE = re.compile(r" [0-9a-f]{12}(?=[> ])")


def most_tokens(text: str) -> int:
    """It errs high: for English, by about a third."""
    text = _NONCE.sub(" 000000000000", text)
    size = len(text.encode())
    beyond_ascii = size - len(text)
    return max(len(_PIECE.findall(text)) + beyond_ascii // 2, -(-size // BYTES_IN_A_TOKEN))

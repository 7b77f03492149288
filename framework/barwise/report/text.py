"""Users' text, made safe for a terminal."""


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that they cannot act."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

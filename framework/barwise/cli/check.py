"""barwise check"""


def check() -> None:
    raise NotImplementedError

"""barwise signals"""


def signals() -> None:
    raise NotImplementedError

"""barwise new"""


def new() -> None:
    raise NotImplementedError

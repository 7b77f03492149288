"""barwise data"""


def data() -> None:
    raise NotImplementedError

import pytest

import barwise as bw
from barwise.config.document import Document
from barwise.config.validation import Section, validate


class Typed(Section):
    tickers: list[str] = []  # noqa: RUF012
    small: float = 0
    large: int = 0
    flag: bool = False
    optional: int | None = 1


def read(text):
    return validate(Typed, Document(text, "run.yaml").data)


def test_tickers_keep_their_spelling():
    tickers = ["ON", "NO", "0700", "000001", "NULL", "TRUE", "7203", "5E2", "1.10", "1:30"]
    assert read(f"tickers: [{', '.join(tickers)}]").tickers == tickers


def test_typed_fields_convert_the_rest():
    assert read("{small: 1e-3, large: 1e6, flag: yes, optional: null}") == Typed(
        small=0.001, large=10**6, flag=True, optional=None
    )
    assert read("large: 010").large == 10


def test_untyped_values_are_numbers_unless_quoted():
    assert Document("[1e-3, 5, '5', true]", "").data == [0.001, 5, "5", True]


def test_anchors_merge():
    data = Document("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}", "").data
    assert data["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    assert Document("a: é\r\nb: 1\r\n".encode(encoding), "").data == {"a": "é", "b": 1}


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cash: 1\nseed: 0\ncash: 2", "line 3: the key 'cash' is already on line 1"),
        ("a:\n\tb: 1", "line 2: .*use spaces"),
        ("a: [1, 2\nb: 3", "from line 1"),
        ('path: "C:\\Users\\me"', "single quotes"),
        ("a: é".encode("latin-1"), "Save it as UTF-8"),
        ("[" * 5000, "nested over 32"),
        ("a: &a [*a]", "32 levels"),
        (ALIAS_BOMB, "200,000 values"),
        ("#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=range(9),
)
def test_bad_yaml_is_explained(text, words):
    with pytest.raises(bw.BarwiseError, match=words):
        Document(text, "run.yaml")

from barwise.config.registry import Registry


def test_no_two_built_ins_share_a_name():
    """A look-up stops at the first built-in that has the name, and would not notice a second."""
    for named in Registry().offers.values():
        assert [name for name, offers in named.items() if len(offers) > 1] == []

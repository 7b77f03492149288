"""The look-ahead check on features. Begin with `features`, which uses all the rest.

`outside_data` stands apart: it names what the check cannot see into.
"""

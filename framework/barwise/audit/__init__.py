"""Checks that a strategy does not see the future."""

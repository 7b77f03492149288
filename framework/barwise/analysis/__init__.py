"""Metrics and statistical tests, from histories and arrays. docs/verdict.md explains the tests."""

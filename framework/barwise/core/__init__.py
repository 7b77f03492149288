"""Bars, the calendar, indicators and errors: what every other layer builds on."""

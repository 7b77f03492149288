"""The journal of every strategy that was judged in a folder. docs/journal.md explains it.

database keeps the file, markets tells which data is the same, sources copies the code, tries
writes and counts, and review reads it back for people.
"""

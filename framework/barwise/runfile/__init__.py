"""Run files: from YAML text to validated settings."""

"""Run files as validated settings, and the plugins that they name."""

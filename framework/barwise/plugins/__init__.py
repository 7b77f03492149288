"""Finding plugins, and building them from a run file's parameters."""

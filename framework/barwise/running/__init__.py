"""Running things: one strategy (`simulate`), or a run file's strategies side by side (`run`)."""

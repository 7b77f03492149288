"""Running strategies on past bars: one alone, several against the baseline, or under audit."""

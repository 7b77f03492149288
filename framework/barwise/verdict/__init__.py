"""Did a strategy beat the baseline, or was it luck? docs/verdict.md explains each test."""

"""From a simulation's history to figures. docs/metrics.md defines each one."""

"""From the cells of a sheet to rows of time, symbol and numbers."""

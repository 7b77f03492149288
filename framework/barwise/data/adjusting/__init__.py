"""Taking splits, dividends and roll gaps out of prices. Begin with `total_return`."""

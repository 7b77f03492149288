"""What a strategy meets: the market, the account and its orders, and what a broker must offer."""

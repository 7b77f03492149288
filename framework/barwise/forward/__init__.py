"""Trading forward: `signals` gives a ticket, and `trade` keeps accounts from day to day."""

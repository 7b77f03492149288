"""Taking up an account, and its strategy's attributes, at a stored close."""

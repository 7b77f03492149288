"""The check that a strategy's features use no later bar."""

"""What a strategy would do from the newest bar on."""

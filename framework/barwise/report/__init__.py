"""What a run leaves behind: the terminal table, result.json, CSV tables and the HTML report."""

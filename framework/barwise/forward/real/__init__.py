"""Real accounts: reconciling a broker's statement with the simulator's books.

Begin with `broker`. It takes the statement's new rows from `reported`, and books them in three
steps: `fills`, then `positions`, then `cash`.
"""

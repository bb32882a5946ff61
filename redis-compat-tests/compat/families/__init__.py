"""One module for each family of commands. In their rules, `d` is the Draw and `k` a key."""

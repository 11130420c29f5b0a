"""The programs that the sandbox runs: getting them, starting them and ending them."""

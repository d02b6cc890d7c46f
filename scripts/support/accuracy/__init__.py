"""The accuracy tables of docs/results.md: what to run, running it, and writing them."""

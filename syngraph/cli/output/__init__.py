"""How the commands show their results, with a module for each kind of result."""

"""Search: a query is parsed into terms, which are evaluated over whole score tracks in numpy."""

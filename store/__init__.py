"""Tables, queries, the job ledger and the file store."""

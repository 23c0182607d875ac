"""Who may do what: accounts, passwords, tokens and sessions."""

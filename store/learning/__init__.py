"""Model versions, and how labels become one: suggest, train, record, activate."""

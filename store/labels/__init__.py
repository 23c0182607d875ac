"""Labels: changing, importing and listing them, and the verdicts that search reads."""

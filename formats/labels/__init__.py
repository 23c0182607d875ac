"""Label files: Audacity, Raven, DCASE, CSV and Excel."""

"""Every command, route, export, label import and page, timed on a small input and on a large."""

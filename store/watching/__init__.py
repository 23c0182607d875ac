"""Indexing in place: folders and bucket prefixes that are read, and never copied or changed."""

"""Hits, written for other tools. Every writer takes an iterator and yields as it goes."""

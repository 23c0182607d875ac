"""The pages, which use the public API."""

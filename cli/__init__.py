"""The `earmark` command and the embedded services."""

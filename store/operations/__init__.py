"""What an operator needs: the system's state, backups, and checks of the file store."""

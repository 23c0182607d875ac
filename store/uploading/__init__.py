"""An upload's way from its first byte to recordings, and steering it."""

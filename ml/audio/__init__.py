"""Audio and video files as sound: streaming decode, exact cuts, and what a file says of itself."""

"""Running everything on one machine: the embedded servers and the care of processes."""

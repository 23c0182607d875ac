"""Learning from labels: suggestions, retraining and the gate."""

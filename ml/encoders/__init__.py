"""Encoders turn audio into one feature vector for each segment."""

"""Audio in, arrays out: decoding, encoders, classifiers, training and evaluation."""

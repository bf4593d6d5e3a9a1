"""Trains the n-gram models and the encoder, from hub models or from a bundle."""

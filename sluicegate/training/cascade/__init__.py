"""Trains the n-gram models and the encoder. Fine-tuning starts from a bundle, or from pretraining."""

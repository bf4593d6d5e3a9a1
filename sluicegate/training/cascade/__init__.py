"""Trains the n-gram models and the encoder. Pretraining makes a checkpoint; fine-tuning makes what ships."""

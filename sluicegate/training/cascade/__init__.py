"""Training the fast readers and the encoder: pretraining makes a checkpoint, and fine-tuning what ships."""

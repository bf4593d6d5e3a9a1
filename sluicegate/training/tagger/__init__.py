"""Fits the tagger of names and addresses."""

"""Keeps a conversation on its subject."""

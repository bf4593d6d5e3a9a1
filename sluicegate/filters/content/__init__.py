"""Filters that judge what an answer says, and in which language."""

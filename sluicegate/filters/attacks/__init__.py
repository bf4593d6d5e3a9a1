"""Filters that find prompt injection and jailbreaks in a request."""

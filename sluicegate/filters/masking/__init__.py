"""Finds personal data in a request, and gives each value a stand-in."""

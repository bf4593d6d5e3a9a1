"""Filters that find secrets, personal data and hidden text leaving in an answer."""

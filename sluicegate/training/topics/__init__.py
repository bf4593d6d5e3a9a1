"""Distils the static sentence embedding that topics are matched with."""

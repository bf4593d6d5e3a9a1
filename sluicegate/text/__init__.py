"""Normalisation, decoders and matching, shared by requests and answers."""

"""Bands, validation and scores, written once for every learner."""

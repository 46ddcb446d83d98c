"""Gaussian process regression, on arrays."""

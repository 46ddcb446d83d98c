"""Predict whole curves from tabular predictors, and explain why."""

__version__ = "0.2.0"

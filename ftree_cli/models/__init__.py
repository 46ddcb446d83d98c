"""Fitted models: the engines' arrays joined with the names and grids of the data."""

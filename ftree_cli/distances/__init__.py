"""Distances between curves, classical scaling and the optimal leaf order."""

"""Plots. Matplotlib is imported only when one is asked for."""

"""A set of curves as a smooth mean, a covariance of low rank, and noise, fitted to the observed points."""

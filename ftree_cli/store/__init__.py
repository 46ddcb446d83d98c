"""The model's JSON: a codec per learner, and migrations from released formats."""

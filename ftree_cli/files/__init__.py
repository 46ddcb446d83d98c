"""Tables, curves, matrices and models, in and out of files."""

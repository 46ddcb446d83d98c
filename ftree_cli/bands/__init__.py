"""How large errors are, and how far a row is from the training rows. Nothing here keeps a row."""

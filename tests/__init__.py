"""A regular package, so that no installed package named `tests` is imported in its place."""

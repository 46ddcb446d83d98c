"""The tree engine: costs, the grower, ensembles, prediction and importance."""

"""Tables to data sets: ids, the roles of columns, and the layouts of curves."""

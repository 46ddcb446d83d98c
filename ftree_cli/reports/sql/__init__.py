"""A model as one SQL query, in what SQLite and DuckDB have in common."""

"""Bytes to tables and back: text, Parquet, and outputs that appear whole or not at all."""

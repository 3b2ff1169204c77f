"""Delimited text: where its table lies, and its cells."""

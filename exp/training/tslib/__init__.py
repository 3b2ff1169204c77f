"""TSlib's side of a model: its `configs`, and the import of a checkout's files."""

"""A search for the options with the least validation error."""

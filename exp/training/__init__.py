"""The training loop, in `trainer`, and its parts."""

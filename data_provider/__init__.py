"""From a file to a clean table, to scaled splits, to batches of windows."""

"""Experiments: options, the command line, training and testing, and what a run writes."""

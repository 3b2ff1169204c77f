"""The parts of the training loop: losses, schedules and the history that stops it."""

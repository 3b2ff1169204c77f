"""A grid of runs: `axes` lists them, `plan` finds those to train, `local` or `cluster` does."""

"""A grid of runs: `axes` lists them, `plan` makes each a `job`, and `execute` runs those."""

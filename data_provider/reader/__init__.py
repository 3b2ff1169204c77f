"""From a file or a DataFrame, as people have them, to a table on a regular grid.

`read` runs the stages: `files` → `time_column` → `stacked` → `numbers` → `markers` → `grid`.
"""

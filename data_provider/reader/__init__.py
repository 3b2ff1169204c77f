"""From a file or a DataFrame, as people have them, to a panel on a regular grid.

`infer` works out a `FileFormat`, or asks. `read` applies one, and decides nothing. No value is
changed or dropped on a guess: the file proves it, or the user said so, or `infer` stops and names
the flag that settles it.

Each module that has something to decide has a `find_...` for `infer`, and the function that
applies its answer for `read`.
"""

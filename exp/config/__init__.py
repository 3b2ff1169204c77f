"""Options: declared once in `options`, read from flags and YAML, and resolved to a `Config`."""

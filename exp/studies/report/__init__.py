"""From stored `runs` to a `comparison`, its `tables` and `plots`, and the report's `files`."""

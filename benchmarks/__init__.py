"""Commands that measure. docs/performance.md has their figures."""

"""What runs leave on disk, and how it is read back. See docs/outputs.md."""

"""What a run leaves behind: its name, its files and its summary. See docs/outputs.md."""

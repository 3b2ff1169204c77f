"""The installed `graphmixer` command, and `python -m graphmixer`."""

from exp.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())

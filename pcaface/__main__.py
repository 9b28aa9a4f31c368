"""``python -m pcaface``: the command line."""

from pcaface.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

"""Run the command as ``python -m survcal``."""

from survcal.cli.app import main

if __name__ == "__main__":
    raise SystemExit(main())

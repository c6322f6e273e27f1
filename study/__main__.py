"""`python -m study` is the `transferability` command."""

from study.cli import main

if __name__ == "__main__":
    main()

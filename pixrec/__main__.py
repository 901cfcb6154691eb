"""`python -m pixrec`."""

from pixrec.cli.main import run

if __name__ == "__main__":
    run()

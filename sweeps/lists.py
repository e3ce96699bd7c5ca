"""Compare lists of names. The same as `gemnet sweep lists`."""

from gemnet.cli import main

if __name__ == "__main__":
    main(["sweep", "lists"])

"""Search for the best concatenation of embeddings. The same as `gemnet sweep ace`."""

from gemnet.cli import main

if __name__ == "__main__":
    main(["sweep", "ace"])

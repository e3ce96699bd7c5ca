"""Compare ways to use a gazetteer. The same as `gemnet sweep ablation`."""

from gemnet.cli import main

if __name__ == "__main__":
    main(["sweep", "ablation"])

"""Search for the best settings with Optuna. The same as `gemnet sweep search`."""

from gemnet.cli import main

if __name__ == "__main__":
    main(["sweep", "search"])

"""Each runs one contender in a process of its own, and prints its figures as a line of JSON."""

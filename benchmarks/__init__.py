"""Speed and memory, beside the peers. docs/speed.md gives the method."""

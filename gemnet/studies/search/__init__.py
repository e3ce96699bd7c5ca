"""Search each cell's settings on dev, then confirm the best few over several seeds."""

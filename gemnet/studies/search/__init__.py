"""The search study: tune each cell's settings on dev, then confirm the best over several seeds."""

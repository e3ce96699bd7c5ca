"""`gemnet doctor`: checking that a machine or a cluster can run sweeps."""

"""`gemnet doctor`: what a machine or a cluster has, and what is wrong with it."""

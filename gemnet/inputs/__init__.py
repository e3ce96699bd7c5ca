"""Turning sentences into the arrays that a network reads.

Recipes choose a trial's sentences, each `Input` encodes them as a column, and `Examples` cuts
batches from the columns. The package uses numpy and not torch, so that tagging can be light.
"""

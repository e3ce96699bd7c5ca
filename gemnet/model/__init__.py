"""The neural networks. Start with `network.py`, which puts the parts together.

Comments give tensor shapes: B is the sentences of a batch, L the words of its longest sentence, and
T the tags. "The paper" is GEMNET (Meng et al. 2021), and CGR is its Contextual Gazetteer
Representation.
"""

"""From sentences to the arrays that a network reads. Only numpy, so that tagging can be light."""

"""From sentences to a trained network and its predictions."""

"""From a saved model to a wheel that tags without torch."""

"""`gemnet package`: turning a saved model into a wheel that tags without torch."""

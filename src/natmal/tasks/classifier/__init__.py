"""The text classifier: its estimator, its members, and how their scores become probabilities."""

"""What is known about words before training: which are kept, their n-gram rows, their tree, their probabilities."""

"""Linear models over sparse and dense features, eight at a time."""

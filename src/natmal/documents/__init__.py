"""Search, topics and duplicates over a set of texts."""

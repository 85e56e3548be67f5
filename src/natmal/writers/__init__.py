"""From results to the files that users take elsewhere."""

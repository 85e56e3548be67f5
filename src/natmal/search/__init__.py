"""Finding the nearest vectors and the nearest spellings."""

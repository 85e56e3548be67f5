"""Models that take raw data, with scikit-learn's conventions."""

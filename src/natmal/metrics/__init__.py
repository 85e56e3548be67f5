"""Scores, and the evaluation files that they are taken on."""

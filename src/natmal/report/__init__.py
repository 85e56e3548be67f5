"""The page that shows what a model has learned."""

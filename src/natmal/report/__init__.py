"""Pictures and pages that show what a model has learned."""

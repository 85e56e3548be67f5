"""Model and vector files: bytes to plain records and back."""

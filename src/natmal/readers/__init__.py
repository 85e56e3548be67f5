"""From users' files and Python objects to typed records."""

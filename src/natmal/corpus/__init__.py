"""From files, tables and Python iterables to the one encoded corpus that every model trains on."""

"""The one encoded corpus that every model trains on, its cache and its shards."""

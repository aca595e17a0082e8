"""The database and the file store: the only source of truth."""

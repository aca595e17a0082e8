"""Getting data out of a library and back in, and checking on it."""

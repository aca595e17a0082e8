"""One decoder for each format. Each checks the header against the limits, and reduces before it converts."""

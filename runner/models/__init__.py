"""Models behind one protocol, and the metered call that every role goes through."""

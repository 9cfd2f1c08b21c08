"""Plain typed data, shared by every other package."""

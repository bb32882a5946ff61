"""Compares a server with Redis over the wire. See docs/testing.md."""

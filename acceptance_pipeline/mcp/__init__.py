"""The Model Context Protocol server, by which an agent checks its own work."""

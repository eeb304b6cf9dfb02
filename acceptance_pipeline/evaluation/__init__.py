"""The engine: stages, caching, child processes and the verdict."""

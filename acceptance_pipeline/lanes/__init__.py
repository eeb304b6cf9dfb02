"""Drop folders: what waits in the inbox, and each delivery's way to the outbox."""

"""How the parts of a machine work together: attached, sliding, engaged, and at what rate."""

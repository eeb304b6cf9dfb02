"""`acceptance inspect`: what is in a delivery, short enough to read."""

"""What people read. Everything here is made from evidence alone."""

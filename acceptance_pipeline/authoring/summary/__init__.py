"""What a good scene holds and does, as plain data, for `inspect`, `draft` and `audit`."""

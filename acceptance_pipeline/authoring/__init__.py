"""Helps an owner to write a contract: drafts one from a sample, and audits one for holes."""

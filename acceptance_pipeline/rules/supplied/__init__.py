"""Checks that judge a scene by files which are no part of it: reference images, and receipts."""

"""The vocabulary: contracts, check declarations, outcomes, limits and errors."""

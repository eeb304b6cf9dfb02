"""What a running check is given, and what it gives back."""

"""The proof engine. `docs/motion-proofs.md` gives the argument for each bound."""

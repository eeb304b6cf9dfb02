"""The standing search for wrong verdicts. `docs/trust.md` describes it.

Only `judge.py` imports the product. The right answers come from `world.py`, which is plain numpy.
"""

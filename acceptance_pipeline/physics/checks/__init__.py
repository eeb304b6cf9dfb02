"""The physics checks: each measures a run or the scene, and then judges it."""

"""From a scene in SI units to a MuJoCo model, and from a model to a trace."""

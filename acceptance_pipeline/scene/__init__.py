"""An open stage in SI units: clock, transforms and geometry."""

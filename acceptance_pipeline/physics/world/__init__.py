"""A UsdPhysics scene, read into SI units and world coordinates. Nothing here needs MuJoCo."""

"""URDF and MJCF, read by MuJoCo and written as the UsdPhysics scene that it would simulate."""

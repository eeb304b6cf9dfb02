"""glTF 2.0 and GLB. `conversion` lists the steps; the rest is a module for each part."""

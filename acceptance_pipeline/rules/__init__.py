"""Library rules, materials, textures and static measurements."""

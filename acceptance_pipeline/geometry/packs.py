"""The declarations of the geometry checks."""

from acceptance_pipeline.contract.declaration import Pack

PACKS: tuple[Pack, ...] = ()

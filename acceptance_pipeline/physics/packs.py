"""The declarations of this package's checks."""

from acceptance_pipeline.contract.declaration import Pack

PACKS: tuple[Pack, ...] = ()

"""The packs that a contract can name: ours, and third parties' that are allowed by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

from acceptance_pipeline.contract.declaration import Check, Pack, Stage
from acceptance_pipeline.contract.errors import ContractError, ToolError
from acceptance_pipeline.contract.spelling import suggestion
from acceptance_pipeline.film.packs import PACKS as FILM_PACKS
from acceptance_pipeline.geometry.packs import PACKS as GEOMETRY_PACKS
from acceptance_pipeline.motion.packs import PACKS as MOTION_PACKS
from acceptance_pipeline.physics.packs import PACKS as PHYSICS_PACKS
from acceptance_pipeline.rules.packs import PACKS as RULE_PACKS

ENTRY_POINT_GROUP = "acceptance_pipeline.packs"
_OUR_PACKS = (*RULE_PACKS, *GEOMETRY_PACKS, *MOTION_PACKS, *PHYSICS_PACKS, *FILM_PACKS)


def _joined(packs: Iterable[Pack]) -> dict[str, Pack]:
    """A pack whose checks belong to several areas is declared in each, under one name."""
    joined: dict[str, Pack] = {}
    for pack in packs:
        if earlier := joined.get(pack.name):
            versions = tuple(dict.fromkeys(earlier.versions + pack.versions))
            pack = Pack(pack.name, versions, earlier.checks + pack.checks)
        joined[pack.name] = pack
    return joined


BUILT_IN = _joined(_OUR_PACKS)

# The packs that check-3d has and we do not, and what to use. `docs/check-3d.md` gives the same.
NOT_SUPPORTED = {
    "brief.four-job": "It is an example for four fixed scenes. Tie each sentence of your brief to "
    "checks in the contract's `requirements`.",
    "geometry": "It runs a v1 contract. Use brief.measurements/bounds for the layout, and "
    "scene.changes/only for what an edit must preserve.",
}


@dataclass(frozen=True)
class Catalogue:
    allowed_packs: tuple[str, ...] = ()

    def pack(self, name: str) -> Pack:
        if name in BUILT_IN:
            return BUILT_IN[name]
        if name in NOT_SUPPORTED:
            reason = f"check-3d's pack {name} is not supported. {NOT_SUPPORTED[name]}"
            raise ContractError("not_supported", reason)
        if name in self.allowed_packs:
            return _load_third_party(name)
        if entry_points(group=ENTRY_POINT_GROUP, name=name):
            raise ContractError(
                "pack_not_allowed",
                f"The pack {name} is installed but not allowed. Pass --allow-pack {name}.",
            )
        raise ContractError("pack_unknown", f"There is no pack {name}.{suggestion(name, BUILT_IN)}")

    def check(self, pack_name: str, name: str) -> Check:
        checks = {check.name: check for check in self.pack(pack_name).checks}
        if name not in checks:
            hint = suggestion(name, checks) or f" It has {', '.join(checks)}."
            raise ContractError("check_unknown", f"{pack_name} has no check {name}.{hint}")
        return checks[name]

    def __iter__(self) -> Iterator[tuple[Pack, Check]]:
        for name in dict.fromkeys((*BUILT_IN, *self.allowed_packs)):
            pack = self.pack(name)
            for check in pack.checks:
                yield pack, check


@cache
def third_party_release(name: str) -> str:
    """The installed distribution that provides a pack, for cache keys and the evidence."""
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        if entry_point.dist:
            return f"{entry_point.dist.name} {entry_point.dist.version}"
    return "absent"


@cache
def _load_third_party(name: str) -> Pack:
    found = tuple(entry_points(group=ENTRY_POINT_GROUP, name=name))
    if len(found) != 1:
        raise ContractError(
            "pack_unknown", f"{len(found)} installed packages provide the pack {name}, not one."
        )
    try:
        pack = found[0].load()
    except Exception as error:  # Another party's code can fail in any way.
        raise ToolError("pack_broken", f"The pack {name} does not load: {error!r}") from error
    if not isinstance(pack, Pack) or pack.name != name:
        raise ToolError("pack_broken", f"The entry point {name} is not a Pack of that name.")
    if any(check.stage in (Stage.INPUTS, Stage.VERDICT) for check in pack.checks):
        raise ToolError("pack_broken", f"The pack {name} has a check outside the measuring stages.")
    return pack

"""The packs that a contract can name: ours, and third parties' that are allowed by name."""

from collections.abc import Iterator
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
BUILT_IN = {pack.name: pack for pack in _OUR_PACKS}

# What check-3d has and we do not. `docs/check-3d.md` gives the same list.
NOT_SUPPORTED = (
    "behavior.state",
    "brief.four-job",
    "brief.measurements/image_pixels",
    "brief.measurements/relative_motion",
    "brief.measurements/rotation_rate",
    "external.evidence",
    "geometry",
    "geometry.clearance/clear_zone",
    "mechanical.relationships",
    "process.connections",
    "textures.appearance",
    "usd.layers",
)


@dataclass(frozen=True)
class Catalogue:
    allowed_packs: tuple[str, ...] = ()

    def pack(self, name: str) -> Pack:
        if name in BUILT_IN:
            return BUILT_IN[name]
        _refuse_if_not_supported(name)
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
            _refuse_if_not_supported(f"{pack_name}/{name}")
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


def _refuse_if_not_supported(name: str) -> None:
    if name in NOT_SUPPORTED:
        raise ContractError(
            "not_supported",
            f"check-3d's {name} is not supported. `acceptance checks` lists the checks that are.",
        )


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

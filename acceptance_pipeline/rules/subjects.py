"""What each library rule reads, so that a pass over nothing is told apart from a pass."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pxr import Tf, Usd

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.quantities import counted, listed
from acceptance_pipeline.intake.admission import is_package


@dataclass(frozen=True)
class Subjects:
    """One kind of thing, and how to count it in a delivery."""

    noun: str
    plural: str
    count: Callable[[CheckContext], int]


def all_prims(context: CheckContext) -> list[Usd.Prim]:
    return context.shared("rules.prims", lambda: list(context.scene.prims()))


def of_schemas(noun: str, *schemas: str, plural: str | None = None) -> Subjects:
    """Prims that are, or have applied, any of the schemas."""

    def count(context: CheckContext) -> int:
        types = [Tf.Type.FindByName(schema) for schema in schemas]
        census = context.shared("rules.census", lambda: _census(all_prims(context)))
        return sum(number for prim, number in census if any(_has(prim, kind) for kind in types))

    return Subjects(noun, plural or f"{noun}s", count)


def describe_pass(context: CheckContext, rules: Mapping[str, Subjects]) -> str:
    """The reason for rules that found nothing."""
    counts = {kind: kind.count(context) for kind in rules.values()}
    names = listed(list(rules), most=3)
    if not any(counts.values()):
        absent = " or ".join(kind.plural for kind in counts)
        return f"Nothing for {names} to assess: the scene has no {absent}."
    read = [counted(count, kind.noun, kind.plural) for kind, count in counts.items() if count]
    return f"{names} found no fault in {listed(read)}."


def _census(prims: Sequence[Usd.Prim]) -> list[tuple[Usd.Prim, int]]:
    """One prim for each combination of type and applied schemas, and how many it stands for."""
    examples: dict[tuple[str, ...], Usd.Prim] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    for prim in prims:
        key = (prim.GetTypeName(), *prim.GetAppliedSchemas())
        examples.setdefault(key, prim)
        counts[key] += 1
    return [(examples[key], count) for key, count in counts.items()]


def _has(prim: Usd.Prim, schema: Tf.Type) -> bool:
    if Usd.SchemaRegistry.IsAppliedAPISchema(schema):
        return bool(prim.HasAPI(schema))
    return bool(prim.IsA(schema))


def _with_property(noun: str, prefix: str) -> Subjects:
    def count_once(context: CheckContext) -> int:
        names = (prim.GetAuthoredPropertyNames() for prim in all_prims(context))
        # One search of each prim's joined names, which is quicker than a test of each name.
        return sum(f" {prefix}" in " " + " ".join(group) for group in names)

    def count(context: CheckContext) -> int:
        return context.shared(("rules.with_property", prefix), lambda: count_once(context))

    return Subjects(f"prim with a {noun}", f"prims with a {noun}", count)


def _count_layers(context: CheckContext) -> int:
    return 1 + sum(dependency.kind == "layer" for dependency in context.admission.dependencies)


def _count_packages(context: CheckContext) -> int:
    return sum(is_package(path) for path in context.admission.scene_files())


STAGE = Subjects("stage", "stages", lambda _: 1)
PRIMS = Subjects("prim", "prims", lambda context: len(all_prims(context)))
LAYERS = Subjects("layer", "layers", _count_layers)
PACKAGES = Subjects("package", "packages", _count_packages)
REFERENCED_FILES = Subjects(
    "referenced file", "referenced files", lambda context: len(context.admission.dependencies)
)
BINDINGS = _with_property("material binding", "material:binding")
COLLECTION_BINDINGS = _with_property("collection binding", "material:binding:collection")
MESHES = of_schemas("mesh", "UsdGeomMesh", plural="meshes")
BOUNDABLES = of_schemas("boundable prim", "UsdGeomBoundable")
INSTANCERS = of_schemas("point instancer", "UsdGeomPointInstancer")
SUBSETS = of_schemas("geometry subset", "UsdGeomSubset")
SHADERS = of_schemas("shader", "UsdShadeShader")
SHADING_NODES = of_schemas("shading node", "UsdShadeShader", "UsdShadeNodeGraph")
LIGHTS = of_schemas("light", "UsdLuxLightAPI", "UsdLuxLightFilter")
RIGID_BODIES = of_schemas("rigid body", "UsdPhysicsRigidBodyAPI", plural="rigid bodies")
COLLIDERS = of_schemas("collider", "UsdPhysicsCollisionAPI")
JOINTS = of_schemas("joint", "UsdPhysicsJoint")
ARTICULATIONS = of_schemas("articulation", "UsdPhysicsArticulationRootAPI")
MASSES = of_schemas("prim with mass", "UsdPhysicsMassAPI", plural="prims with mass")

"""The code that a result depends on: ours, the libraries', and ffmpeg."""

from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from acceptance_pipeline.catalogue.registry import BUILT_IN, third_party_release
from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.digests import digest_of_data, digest_of_file
from acceptance_pipeline.contract.plan import PlannedCheck
from acceptance_pipeline.film.version import ffmpeg_version

_LIBRARIES = (
    "coacd",
    "dracopy",
    "embreex",
    "fileseq",
    "mujoco",
    "numpy",
    "openimageio",
    "pillow",
    "pygments",
    "python-fcl",
    "scipy",
    "usd-core",
    "usd-validation-nvidia",
)
# What measures and judges. The command line, Dagster and the report change no result.
_DECIDING_FOLDERS = (
    "catalogue",
    "checking",
    "contract",
    "evaluation",
    "film",
    "geometry",
    "intake",
    "motion",
    "physics",
    "rules",
    "scene",
    "store",
)


@cache
def installed(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "absent"


def checker_version() -> str:
    return installed("acceptance-pipeline")


@cache
def source_digest() -> str:
    package = Path(__file__).parent.parent
    paths = [path for name in _DECIDING_FOLDERS for path in (package / name).rglob("*.py")]
    return digest_of_data({str(path.relative_to(package)): digest_of_file(path) for path in paths})


def dependency_versions(checks: Iterable[PlannedCheck]) -> dict[str, str]:
    versions = {name: installed(name) for name in _LIBRARIES}
    for check in checks:
        if check.stage is Stage.FILM and "ffmpeg" not in versions:
            versions["ffmpeg"] = ffmpeg_version()
        if check.stage and check.pack not in BUILT_IN:
            versions[check.pack] = third_party_release(check.pack)
    return versions

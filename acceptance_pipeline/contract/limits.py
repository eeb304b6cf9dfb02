"""Every limit on size, nesting, time and memory. `docs/settings.md` lists them."""

from pydantic import BaseModel, ConfigDict, Field

MIB = 1024**2
GIB = 1024**3


class Limits(BaseModel):
    """A refusal names the limit that was passed, by its name here."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_files: int = Field(default=50_000, gt=0, description="Files in a delivery")
    max_bytes: int = Field(
        default=32 * GIB, gt=0, description="Bytes in a delivery, after unpacking"
    )
    max_folder_depth: int = Field(default=64, gt=0, description="Folders within folders")
    max_expansion_ratio: float = Field(
        default=200, gt=0, description="Unpacked over packed size, for archives past 256 MiB"
    )
    max_dependency_files: int = Field(
        default=50_000, gt=0, description="Files that a scene refers to, with its root layer"
    )
    max_layer_depth: int = Field(default=100, gt=0, description="Layers within layers")
    max_prims: int = Field(default=1_000_000, gt=0, description="Prims, instance proxies included")
    max_prim_depth: int = Field(default=1000, gt=0, description="Prims within prims")
    max_converted_bytes: int = Field(
        default=4 * GIB, gt=0, description="Bytes of arrays that a glTF file may expand to"
    )
    max_variant_options: int = Field(
        default=256, gt=0, description="Options besides those selected, under `variants: all`"
    )
    max_selector_matches: int = Field(
        default=50_000,
        gt=0,
        description="Prims, or pairs of them, that one check's selectors match",
    )
    max_contract_bytes: int = Field(default=8 * MIB, gt=0, description="Bytes in a contract")
    max_table_bytes: int = Field(
        default=64 * MIB, gt=0, description="Bytes in a table, a side file or `SHA256SUMS`"
    )
    max_owner_file_bytes: int = Field(
        default=GIB, gt=0, description="Bytes in a file beside the contract, such as a baseline"
    )
    max_texture_pixels: int = Field(
        default=16_384**2, gt=0, description="Pixels in a texture that is decoded"
    )
    max_texture_bytes: int = Field(
        default=2 * GIB, gt=0, description="Bytes in a texture that is decoded"
    )
    max_audit_samples: int = Field(
        default=20_000_000, gt=0, description="Transforms that `authored_motion` evaluates"
    )
    max_simulation_steps: int = Field(default=2_000_000, gt=0, description="Steps in one run")
    max_trace_rows: int = Field(
        default=10_000_000, gt=0, description="Steps times watched bodies and joints, over all runs"
    )
    max_friction_pairs: int = Field(
        default=100_000, gt=0, description="Pairs of colliders whose frictions must be averaged"
    )
    max_study_evaluations: int = Field(
        default=200_000, gt=0, description="Members times contracts times sweep points, in a study"
    )
    max_proof_samples: int = Field(
        default=200_000, gt=0, description="Moments that a motion proof adds between the keys"
    )
    max_clearance_queries: int = Field(
        default=50_000, gt=0, description="Distances that a clearance proof adds between the keys"
    )
    check_timeout_s: float = Field(
        default=900, gt=0, description="Seconds for one check, or for the dependency walk"
    )
    max_memory_bytes: int = Field(
        default=12 * GIB, gt=0, description="Resident memory of one worker and its children"
    )

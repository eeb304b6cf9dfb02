"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acceptance_pipeline.contract.errors import UsageError

if TYPE_CHECKING:
    from acceptance_pipeline.contract.limits import Limits

DEFAULT_HOME = Path("acceptance-home")

HomeOption = Annotated[
    Path, typer.Option("--home", envvar="ACCEPTANCE_HOME", help="The home folder.")
]
ContractOption = Annotated[
    Path | None,
    typer.Option("--contract", help="A JSON or YAML contract. Without it, the default profile."),
]
CandidateOption = Annotated[
    str | None, typer.Option("--candidate", help="The root layer, relative to the delivery.")
]
NameOption = Annotated[
    str | None, typer.Option("--name", help="The name for the contract's `table` and `when`.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AllowPackOption = Annotated[
    list[str] | None,
    typer.Option("--allow-pack", metavar="NAME", help="Load this third-party pack. Repeatable."),
]
LimitOption = Annotated[
    list[str] | None,
    typer.Option("--limit", metavar="NAME=VALUE", help="Set a limit, such as max_prims=2000000."),
]
SettleOption = Annotated[
    float | None,
    typer.Option("--settle-s", min=0, help="Seconds for which a delivery must not change."),
]
DELIVERY_HELP = "A folder or an archive; a USD, glTF, URDF or MJCF file; a film, or its frames."
DeliveryArgument = Annotated[Path, typer.Argument(help=DELIVERY_HELP, show_default=False)]


def limits_from(assignments: list[str] | None) -> "Limits":
    from pydantic import ValidationError

    from acceptance_pipeline.contract.limits import Limits
    from acceptance_pipeline.contract.spelling import explain

    pairs = (assignment.partition("=") for assignment in assignments or ())
    try:
        return Limits.model_validate({name.strip(): value for name, _, value in pairs})
    except ValidationError as error:
        raise UsageError("invalid_field", f"--limit: {explain(error, Limits)}") from error

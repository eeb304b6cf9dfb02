"""The six tools. Their docstrings are what a model reads, and none of them writes a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from mcp.types import CallToolResult

from acceptance_pipeline.authoring.audit.auditor import audit
from acceptance_pipeline.authoring.draft.contract import draft
from acceptance_pipeline.authoring.inspection.delivery import inspect
from acceptance_pipeline.catalogue.description import checks_named, describe, describe_profiles
from acceptance_pipeline.catalogue.profile import profile, profile_names
from acceptance_pipeline.catalogue.registry import Catalogue
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.roots import beneath_roots
from acceptance_pipeline.evaluation.standalone import evaluate
from acceptance_pipeline.evaluation.view import view
from acceptance_pipeline.mcp import replies
from acceptance_pipeline.mcp.replies import tool_result
from acceptance_pipeline.report.gallery import read_gallery

_MOST_PICTURES = 2


@dataclass(frozen=True)
class Tools:
    """`roots` are the folders that may be read. A relative path starts from the first."""

    roots: tuple[Path, ...]
    limits: Limits
    allowed_packs: tuple[str, ...]

    def inspect(
        self, delivery: str, candidate: str | None = None
    ) -> Annotated[CallToolResult, replies.ContentsReply]:
        """What a delivery holds: units, clock, parts with their prim paths and sizes, bones,
        cameras, variants, bodies, joints and streams, and the profiles that fit it.

        `delivery` is the path of a folder, archive, scene file or film. `candidate` names the root
        file where there are several.
        """
        found = inspect(self._path(delivery), candidate=candidate, limits=self.limits)
        return tool_result(replies.ContentsReply(**dict(found)))

    def checks(self, name: str | None = None) -> Annotated[CallToolResult, replies.CatalogueReply]:
        """The checks and profiles that a contract can use.

        With no `name`, or a pack's, a sentence on each check. With "pack/check" or a profile, its
        parameters.
        """
        catalogue = Catalogue(self.allowed_packs)
        if name in profile_names():
            profiles = [each for each in describe_profiles() if each["profile"] == name]
            return tool_result(replies.CatalogueReply(checks=[], profiles=profiles))
        chosen = checks_named(catalogue, name)
        if len(chosen) == 1:
            return tool_result(replies.CatalogueReply(checks=[describe(*chosen[0])], profiles=[]))
        # One pack's schemas can come to 100 kB.
        checks = [
            {"pack": pack.name, "check": check.name, "proves": check.proves}
            for pack, check in chosen
        ]
        names = profile_names() if name is None else []
        uses = [{"profile": each, "for": profile(each).intended_use} for each in names]
        return tool_result(replies.CatalogueReply(checks=checks, profiles=uses))

    def check(
        self,
        delivery: str,
        contract: str | None = None,
        candidate: str | None = None,
        name: str | None = None,
        pictures: bool = True,
    ) -> Annotated[CallToolResult, replies.VerdictReply]:
        """Judge a delivery by a contract, both paths, or by the default profile with no contract.

        Gives the verdict, and for each check that does not pass its faults: what, where, at which
        frame, where the value is authored, and a fix. `pictures` adds views of the first faults.
        `name` replaces the delivery's own, for a contract that has a `table` or a `when`.
        """
        evidence = evaluate(
            self._path(delivery),
            self._path(contract) if contract else None,
            candidate=candidate,
            name=name,
            limits=self.limits,
            allow_packs=self.allowed_packs,
            roots=self.roots,
        )
        views = [each for each in read_gallery(evidence.folder).views if each.check and pictures]
        views = views[:_MOST_PICTURES]
        reply = replies.verdict_reply(evidence.result, [each.caption for each in views])
        return tool_result(reply, [(evidence.folder / each.path).read_bytes() for each in views])

    def view(
        self,
        delivery: str,
        time_s: float | None = None,
        mark: list[str] | None = None,
        candidate: str | None = None,
    ) -> Annotated[CallToolResult, replies.DeliveryReply]:
        """Shaded views of a scene on one sheet, `time_s` from its start. `mark` tints prims."""
        png = view(
            self._path(delivery),
            time_s=time_s,
            marks=tuple(mark or ()),
            candidate=candidate,
            limits=self.limits,
        )
        return tool_result(replies.DeliveryReply(), [png])

    def draft(
        self, delivery: str, brief: str | None = None, candidate: str | None = None
    ) -> Annotated[CallToolResult, replies.DraftReply]:
        """Write a contract, as YAML text to save, that asks for what a good delivery does.

        `brief` is the owner's prose. Its sentences are listed as `requirements`, and you must give
        each the ids of the checks that cover it, with the brief's own values in those checks.
        """
        drafted = draft(self._path(delivery), brief=brief, candidate=candidate, limits=self.limits)
        reply = replies.DraftReply(
            contract=drafted.text,
            verdict=drafted.verdict,
            obstacle=drafted.obstacle,
            warnings=list(drafted.warnings),
        )
        return tool_result(reply)

    def audit(
        self, delivery: str, contract: str | None = None, candidate: str | None = None
    ) -> Annotated[CallToolResult, replies.AuditReply]:
        """Find holes in a contract: wrong copies of an accepted delivery that it accepts too.

        Gives a tried check for each hole, and names what the audit did not touch.
        """
        found = audit(
            self._path(delivery),
            self._path(contract) if contract else None,
            candidate=candidate,
            limits=self.limits,
            allow_packs=self.allowed_packs,
            roots=self.roots,
        )
        return tool_result(replies.audit_reply(found))

    def _path(self, text: str) -> Path:
        return beneath_roots(self.roots[0] / text, self.roots)

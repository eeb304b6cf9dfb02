"""The parameters of the checks on states and on connections."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.parameters import (
    AttributePath,
    NonNegative,
    Parameters,
    PrimPath,
    PropertyName,
    distinct,
)

Flow = Literal["in", "out", "bidirectional"]


class StateParameters(Parameters):
    observed_attribute: AttributePath = Field(description="A token, string or bool attribute")
    start_s: NonNegative = Field(description="The first moment, in elapsed seconds")
    end_s: NonNegative = Field(description="The last moment")

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.end_s <= self.start_s:
            raise ValueError("end_s must come after start_s")
        return self


class StateAgreement(StateParameters):
    expected_attribute: AttributePath = Field(description="The attribute that it must equal")
    active_attribute: AttributePath | None = Field(
        default=None, description="A bool attribute. While it is false, nothing is compared"
    )

    @model_validator(mode="after")
    def _two_attributes(self) -> Self:
        if self.expected_attribute == self.observed_attribute:
            raise ValueError("expected_attribute is observed_attribute, which always equals itself")
        return self


class ScheduledState(Parameters):
    time_s: NonNegative
    value: str | bool
    active: bool = True


class StateTimeline(StateParameters):
    expected_timeline: tuple[ScheduledState, ...] = Field(
        min_length=1,
        max_length=10_000,
        description="Each row holds until the next. One with `active: false` is not compared",
    )

    @model_validator(mode="after")
    def _covers_the_interval(self) -> Self:
        times_s = [row.time_s for row in self.expected_timeline]
        if times_s[0] != self.start_s:
            raise ValueError("expected_timeline must begin at start_s")
        if any(later <= earlier for earlier, later in pairwise(times_s)):
            raise ValueError("each time_s of expected_timeline must be later than the one before")
        if times_s[-1] > self.end_s:
            raise ValueError("expected_timeline must not go on after end_s")
        return self


class Port(Parameters):
    path: PrimPath
    name: Text
    direction: Flow


class Equipment(Parameters):
    path: PrimPath
    tag: Text
    ports: tuple[Port, ...] = Field(min_length=1, max_length=64)

    @model_validator(mode="after")
    def _owns_its_ports(self) -> Self:
        distinct(tuple(port.name for port in self.ports))
        for port in self.ports:
            if not port.path.startswith(f"{self.path}/"):
                raise ValueError(f"the port {port.path} is not beneath {self.path}")
        return self


class Connection(Parameters):
    source: PrimPath = Field(alias="from")
    to: PrimPath


class ProcessConnections(Parameters):
    assets: tuple[Equipment, ...] = Field(
        min_length=1,
        max_length=256,
        description="The equipment. Each of its `ports` is `{path, name, direction}`",
    )
    connections: tuple[Connection, ...] = Field(
        max_length=4096, description="The connections that must exist, between ports' paths"
    )
    tag_attribute: PropertyName = Field(description="The attribute that holds an asset's tag")
    port_name_attribute: PropertyName = Field(description="The one that holds a port's name")
    direction_attribute: PropertyName = Field(description="The one that holds a port's direction")
    connection_relationship: PropertyName = Field(
        description="The relationship from a port to the ports that it feeds"
    )
    allow_extra_connections: bool = Field(description="Whether a port may feed others too")
    direction_aliases: dict[Text, Flow] = Field(
        default={}, max_length=32, description="The scene's own words for the directions"
    )

    @model_validator(mode="after")
    def _could_be_built(self) -> Self:
        distinct(tuple(asset.path for asset in self.assets))
        distinct(tuple(asset.tag for asset in self.assets))
        distinct(tuple(port.path for asset in self.assets for port in asset.ports))
        distinct(tuple(f"{each.source} to {each.to}" for each in self.connections))
        flows = {port.path: port.direction for asset in self.assets for port in asset.ports}
        for each in self.connections:
            edge = f"the connection from {each.source} to {each.to}"
            if each.source == each.to:
                raise ValueError(f"{edge} joins a port to itself")
            if each.source not in flows or each.to not in flows:
                raise ValueError(f"{edge} names a port that assets does not list")
            if flows[each.source] == "in" or flows[each.to] == "out":
                raise ValueError(f"{edge} runs against a port's direction")
        return self

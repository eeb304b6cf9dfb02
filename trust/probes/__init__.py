"""The probes, by area. Importing this registers them all."""

from trust.probes import authoring, contact, mechanisms, motion, shapes

__all__ = ["authoring", "contact", "mechanisms", "motion", "shapes"]

# Scene checks that take no part, each with the reason.
LEFT_OUT = {
    "physics.trace/tracking": "It judges a supplied table, and only hashes the scene.",
    "physics.incline-worker/displacement": "It takes one fixed scene, in one dialect.",
}

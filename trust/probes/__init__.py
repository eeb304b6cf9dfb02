"""The probes, by area. Importing this registers them all."""

from trust.probes import authoring, contact, labels, machines, mechanisms, motion, shapes

__all__ = ["authoring", "contact", "labels", "machines", "mechanisms", "motion", "shapes"]

# Scene checks that take no part, each with the reason.
LEFT_OUT = {
    "physics.trace/tracking": "It judges a supplied table, and only hashes the scene.",
    "external.evidence/engine_tests": "It judges a receipt, and only hashes the scene.",
    "external.evidence/viewer_performance": "It judges a receipt, and only hashes the scene.",
    "physics.incline-worker/displacement": "It takes one fixed scene, in one dialect.",
}

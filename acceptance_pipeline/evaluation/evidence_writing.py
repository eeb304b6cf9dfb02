"""The former name of `evidence_folder`."""

from acceptance_pipeline.evaluation.evidence_folder import write_evidence

__all__ = ["write_evidence"]

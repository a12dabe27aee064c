"""The public functions. Each imports its machinery only when called, so that listing them is quick."""

from assay.verbs import findings, frequent
from assay.verbs.registry import VERBS

__all__ = ["VERBS", "findings", "frequent"]

"""The bench check: is each instrument there, and is the signal fit for imaging?"""

from thzcam.workflows.check.procedure import check_bench
from thzcam.workflows.check.report import BenchReport, Finding

__all__ = ["BenchReport", "Finding", "check_bench"]

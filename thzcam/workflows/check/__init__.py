"""The bench check: is each instrument there, and is the signal fit for imaging?"""

from thzcam.workflows.check.advice import RunAdvice
from thzcam.workflows.check.procedure import advise, check_bench
from thzcam.workflows.check.report import BenchReport, Finding

__all__ = ["BenchReport", "Finding", "RunAdvice", "advise", "check_bench"]

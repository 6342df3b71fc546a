"""What the bench check found."""

from dataclasses import dataclass
from typing import Self

from thzcam.workflows.check.advice import RunAdvice


@dataclass(frozen=True)
class Finding:
    name: str
    value: str
    ok: bool = True
    advice: str = ""

    @classmethod
    def judged(cls, name: str, value: str, ok: object, remedy: str) -> Self:
        """A finding that gives its advice only if something is wrong."""
        return cls(name, value, bool(ok), "" if ok else remedy)


@dataclass(frozen=True)
class BenchReport:
    findings: list[Finding]
    advice: RunAdvice | None = None  # None if the noise could not be measured.

    @property
    def ok(self) -> bool:
        return all(finding.ok for finding in self.findings)

    def __str__(self) -> str:
        width, lines = max((len(finding.name) for finding in self.findings), default=0), []
        for finding in self.findings:
            verdict = "ok " if finding.ok else "FIX"
            lines.append(f"{verdict}  {finding.name:{width}}  {finding.value}")
            if finding.advice:
                lines.append(f"{'':{width + 7}}{finding.advice}")
        return "\n".join(lines)

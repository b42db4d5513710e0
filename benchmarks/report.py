"""Figures beside their targets, as a plain table."""

from collections.abc import Iterable
from dataclasses import dataclass

_HEADINGS = ("", "measured", "target", "")


@dataclass(frozen=True)
class Target:
    text: str
    met: bool
    # Missing it fails the run. Any other target is a goal, which is only reported.
    required: bool = False

    @property
    def verdict(self) -> str:
        return "met" if self.met else "FAILED" if self.required else "not met"


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    target: Target | None = None

    @property
    def failed(self) -> bool:
        return self.target is not None and self.target.required and not self.target.met

    def cells(self) -> tuple[str, str, str, str]:
        if self.target is None:
            return self.name, self.value, "", ""
        text = self.target.text + (" (required)" if self.target.required else "")
        return self.name, self.value, text, self.target.verdict


def table(figures: Iterable[Figure]) -> str:
    rows = [_HEADINGS, *(figure.cells() for figure in figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

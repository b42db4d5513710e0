"""The kinds of finding. An app adds one by decorating a pure function in a module that its `ready()` imports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mqconsole.findings.facts import ClusterFacts
from mqconsole.findings.outcomes import Outcomes

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Judge = Callable[[ClusterFacts], Outcomes]


@dataclass(frozen=True)
class Check:
    kind: str
    title: "StrOrPromise"
    judge: Judge
    # The only engine that it is for, if not for both.
    engine: str | None

    def run(self, cluster: ClusterFacts) -> Outcomes:
        return self.judge(cluster) if self.engine in (None, cluster.engine) else ()


CHECKS: dict[str, Check] = {}


def check(kind: str, title: "StrOrPromise", engine: str | None = None) -> Callable[[Judge], Judge]:
    def register(judge: Judge) -> Judge:
        CHECKS[kind] = Check(kind, title, judge, engine)
        return judge

    return register


def title_of(kind: str) -> str:
    """Resolved findings can outlive their check."""
    return str(CHECKS[kind].title) if kind in CHECKS else kind


def kind_choices() -> list[tuple[str, "StrOrPromise"]]:
    return [(kind, each.title) for kind, each in CHECKS.items()]

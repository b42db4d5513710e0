"""Whether a change of settings deletes data, and how much."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from mqconsole.brokers.readings import Offsets, TopicOffsets
from mqconsole.core.display import number
from mqconsole.topics.planning.settings import whole_number
from mqconsole.workflow.plans import Finding, warning

RETENTION_SETTINGS = ("retention.ms", "retention.bytes", "cleanup.policy")


@dataclass(frozen=True)
class Cut:
    """The limits that are tighter than before. The size is for each partition."""

    milliseconds: int | None
    size: int | None
    compacts: bool


@dataclass(frozen=True)
class Holdings:
    offsets: TopicOffsets
    # The first offset that the new time limit keeps, and each partition's size. Empty unless that limit is cut.
    kept_from: Offsets
    sizes: Offsets
    commits: Mapping[str, Offsets]


def find_cut(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> Cut | None:
    was, will = ((settings.get("cleanup.policy") or "delete") for settings in (before, after))

    def tighter(name: str) -> int | None:
        old, new = whole_number(before.get(name)), whole_number(after.get(name))
        if new is None or new < 0 or "delete" not in will:
            return None
        return new if "delete" not in was or old is None or old < 0 or new < old else None

    cut = Cut(tighter("retention.ms"), tighter("retention.bytes"), "compact" in will and "compact" not in was)
    return None if cut == Cut(None, None, False) else cut


def cut_findings(cut: Cut, holdings: Holdings) -> list[Finding]:
    findings = []
    if cut.compacts:
        findings.append(warning("compaction", _("Compaction deletes all but the newest message of each key.")))
    if cut.milliseconds is None and cut.size is None:
        return findings
    starts, ends = holdings.offsets.starts, holdings.offsets.ends
    new_starts = {}
    for slot, end in ends.items():
        start = starts[slot]
        if (cut.milliseconds is not None and slot not in holdings.kept_from) or (
            cut.size is not None and slot not in holdings.sizes
        ):
            continue
        by_size = start
        if cut.size is not None and holdings.sizes[slot] > cut.size:
            by_size = end - (end - start) * cut.size // holdings.sizes[slot]
        new_starts[slot] = min(end, max(start, by_size, holdings.kept_from.get(slot, start)))
    doomed = sum(new_start - starts[slot] for slot, new_start in new_starts.items())
    held = sum(ends[slot] - starts[slot] for slot in new_starts)
    counts = {"doomed": number(doomed), "held": number(held)}
    if not new_starts:
        sentences = [_("This cuts retention, and what that would delete can't be measured now.")]
    elif doomed:
        sentences = [_("This cut in retention would delete about %(doomed)s of %(held)s messages.") % counts]
    else:
        sentences = [_("This cut in retention would delete none of the %(held)s messages held now.") % counts]
    if new_starts and (unmeasured := len(ends) - len(new_starts) + len(holdings.offsets.problems)):
        sentences.append(_("Partitions that could not be measured, and may lose more: %s.") % unmeasured)
    for group, commits in sorted(holdings.commits.items()):
        measured = commits.keys() & new_starts.keys()
        if unread := sum(max(new_starts[slot] - max(commits[slot], starts[slot]), 0) for slot in measured):
            sentences.append(_("%(group)s has not read %(count)s of them.") % {"group": group, "count": number(unread)})
    return [warning("retention_cut", " ".join(sentences)), *findings]

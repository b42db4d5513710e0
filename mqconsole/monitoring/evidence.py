"""A verdict's reason in words, in the reader's language."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mqconsole.monitoring.verdicts import Reason


def sentence(reason: str, partitions: int, problem: str) -> str:
    match reason:
        case Reason.CAUGHT_UP:
            return _("It has read all that it has a position in.")
        case Reason.KEEPING_UP:
            return _("Its backlog is small for its traffic.")
        case Reason.GROWING:
            return _("It reads more slowly than messages arrive, and its backlog is growing.")
        case Reason.BACKLOG:
            return _("Its backlog is more than a minute of traffic.")
        case Reason.NO_MEMBERS:
            return _("It has unread messages and no members.")
        case Reason.NO_COMMITS:
            return f"{_('It has committed no offset.')} {problem}".strip()
        case Reason.OWN_OFFSETS:
            return _("It is a broadcast group: each client keeps its own offsets, so the brokers know no lag.")
        case Reason.STUCK:
            text = ngettext(
                "Its commits stand still on %s partition with unread messages.",
                "Its commits stand still on %s partitions with unread messages.",
                partitions,
            )
        case Reason.WENT_BACK:
            text = ngettext(
                "Its commit went back on %s partition.", "Its commits went back on %s partitions.", partitions
            )
        case Reason.AHEAD:
            text = ngettext(
                "Its commit is past the end of %s partition: the topic was made anew, or lost data.",
                "Its commits are past the end of %s partitions: the topic was made anew, or lost data.",
                partitions,
            )
        case Reason.UNREADABLE:
            text = ngettext("%s partition can't be read.", "%s partitions can't be read.", partitions)
            return f"{text % partitions} {problem}".strip()
        case _:
            return _("It has not been watched for long enough to tell.")
    return text % partitions

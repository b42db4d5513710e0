from collections.abc import Callable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mqconsole.accounts.audit import WORKER
from mqconsole.accounts.models import Application, User
from mqconsole.brokers.changes import NewTopic
from mqconsole.core.access import Role, has_role
from mqconsole.topics.actions import register_topic
from mqconsole.topics.kinds.base import Job, TopicRequest, asking, live_writers, lock_key, proposal, writable_cluster
from mqconsole.topics.kinds.reading_back import confirmed, read_back
from mqconsole.topics.planning.creation import Wanted, plan_creation
from mqconsole.topics.planning.site import load_layout
from mqconsole.topics.sites import choose_region, defaults_of, site_of
from mqconsole.topics.specs import TopicCreateSpec
from mqconsole.workflow.kinds import Proposal, Wait
from mqconsole.workflow.models import Request
from mqconsole.workflow.plans import Forbidden


class CreateTopic(TopicRequest):
    name = "topic.create"
    label = gettext_lazy("Create a topic")
    spec_serializer = TopicCreateSpec

    def propose(self, spec: dict[str, Any], *, application: Application | None, actor: User) -> Proposal:
        if application is None and not has_role(actor, Role.OPERATOR):
            raise ValidationError({"application": _("Name the application of your team that will own the topic.")})
        cluster = writable_cluster(spec.get("cluster"))
        wanted = Wanted(**{key: value for key, value in spec.items() if key not in ("cluster", "region")})
        if problem := cluster.driver_class.topic_name_problem(wanted.name):
            raise Forbidden("name", problem)
        rivals = Request.objects.filter(kind=self.name, lock_key=lock_key(cluster, wanted.name), state__in=Request.OPEN)
        if rival := rivals.first():
            raise Forbidden("already_requested", _("Request #%s already asks for this name.") % rival.pk)
        region = choose_region(cluster, spec.get("region"))
        with asking(cluster) as driver:
            site = site_of(region, live_writers(cluster, driver))
            plan = plan_creation(wanted, site, defaults_of(cluster), application.name if application else None)
            if not plan.blockers:
                driver.validate_topic(_new_topic(plan.details))
        return proposal(plan, cluster, wanted.name, application)

    def steps(self) -> dict[str, Callable[[Job], str | Wait]]:
        return {"check": _check, "create": _create, "read_back": _read_back, "register": _register}


def _new_topic(details: Mapping[str, Any]) -> NewTopic:
    return NewTopic(details["name"], load_layout(details["layout"]), details["config"])


def _check(job: Job) -> str:
    job.driver.validate_topic(_new_topic(job.details))
    return _("The name is free, and the brokers accept the plan.")


def _create(job: Job) -> str:
    # On a first attempt, a topic of that name is someone else's. On a later one it may be ours: reading back decides.
    job.driver.create_topic(_new_topic(job.details), resume=job.step.attempts > 1)
    return _("The brokers accepted it.")


def _read_back(job: Job) -> str | Wait:
    topic = read_back(job, load_layout(job.details["layout"]), job.details["config"])
    return topic if isinstance(topic, Wait) else confirmed(topic)


def _register(job: Job) -> str:
    owner = job.request.application
    fields = {name: job.details[name] for name in ("ordered", "partitions", "replicas", "config")}
    region = job.cluster.regions.filter(name=job.details["region"]).first()
    topic = job.cluster.topics.get(name=job.name)
    register_topic(topic, {**fields, "application": owner, "region": region}, actor=WORKER)
    return _("It belongs to %(owner)s, of the team %(team)s.") % {"owner": owner, "team": owner.team} if owner else ""

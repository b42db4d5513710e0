from collections.abc import Callable, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from mqconsole.accounts.audit import WORKER
from mqconsole.accounts.models import Application, User
from mqconsole.brokers.changes import NewTopic
from mqconsole.clusters.models import Cluster
from mqconsole.core.access import Role, has_role
from mqconsole.topics.actions import register_topic
from mqconsole.topics.kinds.base import Job, TopicRequest, asking, live_writers, lock_key, proposal, writable_cluster
from mqconsole.topics.kinds.reading_back import confirmed, read_back
from mqconsole.topics.planning.choice import Wishes, choose_site
from mqconsole.topics.planning.creation import plan_creation
from mqconsole.topics.planning.site import load_layout
from mqconsole.topics.planning.sizing import Wanted
from mqconsole.topics.sites import load_sites, placement_problem, region_problem
from mqconsole.topics.specs import TopicCreateSpec
from mqconsole.workflow.kinds import Proposal, StepFailed, Wait
from mqconsole.workflow.models import Request
from mqconsole.workflow.plans import Forbidden

_WHERE = ("cluster", "engine", "environment", "region", "profile")


class CreateTopic(TopicRequest):
    name = "topic.create"
    label = gettext_lazy("Create a topic")
    spec_serializer = TopicCreateSpec
    amendable = ("cluster", "region", "profile", "partitions", "replicas")
    amend_page = "topic-amend"

    def propose(self, spec: dict[str, Any], *, application: Application | None, actor: User) -> Proposal:
        if application is None and not has_role(actor, Role.OPERATOR):
            raise ValidationError({"application": _("Name the application of your team that will own the topic.")})
        return self._propose(spec, application, None)

    def amended_spec(self, request: Request, changes: dict[str, Any]) -> dict[str, Any]:
        """What the console had proposed stays, unless the approver changes it or what it followed from."""
        details = request.plan["details"]
        kept = {"cluster": request.scope_name, "region": details["region"], "profile": details["profile"]}
        if changes.keys() & {"cluster", "profile"}:
            kept["region"] = None
        return super().amended_spec(request, kept | changes)

    def propose_again(self, request: Request, spec: dict[str, Any]) -> Proposal:
        return self._propose(spec, request.application, request.pk)

    def _propose(self, spec: dict[str, Any], application: Application | None, replacing: int | None) -> Proposal:
        wanted = Wanted(**{key: value for key, value in spec.items() if key not in _WHERE})
        stated = {key: spec[key] for key in _WHERE if key in spec}
        wishes = Wishes(stated, application.team.name if application else None, _habits(application))
        clusters = Cluster.objects.filter(read_only=False)
        # One cluster needs no choosing, and its own answer is fresher than the last poll's.
        if "cluster" in spec or clusters.count() <= 1:
            cluster = writable_cluster(spec.get("cluster"))
        else:
            cluster = clusters.get(name=choose_site(load_sites(clusters, besides=replacing), wanted, wishes).cluster)
        if problem := cluster.driver_class.topic_name_problem(wanted.name):
            raise Forbidden("name", problem)
        rivals = Request.objects.filter(kind=self.name, lock_key=lock_key(cluster, wanted.name), state__in=Request.OPEN)
        if rival := rivals.exclude(pk=replacing or 0).first():
            raise Forbidden("already_requested", _("Request #%s already asks for this name.") % rival.pk)
        with asking(cluster) as driver:
            sites = load_sites([cluster], live_writers(cluster, driver), besides=replacing)
            plan = plan_creation(wanted, choose_site(sites, wanted, wishes), application.name if application else None)
            if not plan.blockers:
                driver.validate_topic(_new_topic(plan.details))
        return proposal(plan, cluster, wanted.name, application)

    def steps(self) -> dict[str, Callable[[Job], str | Wait]]:
        return {"check": _check, "create": _create, "read_back": _read_back, "register": _register}


def _habits(application: Application | None) -> dict[str, str]:
    if application is None:
        return {}
    used = Cluster.objects.filter(topics__registration__application=application, topics__gone_at=None).order_by()
    pairs = set(used.values_list("engine", "environment").distinct())
    seen = {
        "engine": {engine for engine, _env in pairs},
        "environment": {environment for _engine, environment in pairs},
    }
    return {aspect: values.pop() for aspect, values in seen.items() if len(values) == 1}


def _new_topic(details: Mapping[str, Any]) -> NewTopic:
    return NewTopic(details["name"], load_layout(details["layout"]), details["config"])


def _require_same_site(job: Job) -> None:
    details, owner = job.details, job.request.application
    problem = region_problem(details["region_id"], details["profile"], owner.team.name if owner else None)
    if problem := problem or placement_problem(details["region_id"], load_layout(details["layout"])):
        raise StepFailed(f"{problem} {_('Nothing was changed; file the request again.')}")


def _check(job: Job) -> str:
    _require_same_site(job)
    job.driver.validate_topic(_new_topic(job.details))
    return _("The name is free, and the brokers accept the plan.")


def _create(job: Job) -> str:
    if job.step.attempts == 1:
        # A pause can put hours between the check and this step.
        _require_same_site(job)
    # On a first attempt, a topic of that name is someone else's. On a later one it may be ours: reading back decides.
    job.driver.create_topic(_new_topic(job.details), resume=job.step.attempts > 1)
    return _("The brokers accepted it.")


def _read_back(job: Job) -> str | Wait:
    topic = read_back(job, load_layout(job.details["layout"]), job.details["config"])
    return topic if isinstance(topic, Wait) else confirmed(topic)


def _register(job: Job) -> str:
    owner = job.request.application
    fields = {name: job.details[name] for name in ("ordered", "partitions", "replicas", "config", "peak_rate")}
    region = job.cluster.regions.filter(pk=job.details["region_id"]).first()
    topic = job.cluster.topics.get(name=job.name)
    register_topic(
        topic,
        {**fields, "application": owner, "region": region, "created_at": timezone.now()},
        further_regions=[],
        actor=WORKER,
    )
    return _("It belongs to %(owner)s, of the team %(team)s.") % {"owner": owner, "team": owner.team} if owner else ""

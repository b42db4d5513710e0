from mqconsole.clusters.models import Node, Profile, Region
from tests.cast import body_of
from tests.workers import run_job


def approve(admin, request):
    body_of(admin.act("approve", request), 200)
    return run_job(request)


def approved(admin, spec):
    return approve(admin, admin.file("broker.configure", spec))


def setting(person, cluster, name, query=""):
    rows = person.list(f"broker-settings/?cluster={cluster}&q={name}&{query}")
    return next(row for row in rows if row["name"] == name)


def make_region(cluster, name, profile, brokers):
    region = Region.objects.create(cluster_id=cluster["id"], name=name, profile=Profile.objects.get(name=profile))
    Node.objects.filter(cluster_id=cluster["id"], broker__in=brokers).update(region=region)
    return region

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from rest_framework.serializers import Serializer

from mqconsole.clusters.models import FLEET_SUBJECT, Cluster
from mqconsole.clusters.places import DataCentre, Host, Rack
from mqconsole.core.pages import Link, LivePage
from mqconsole.readiness import queries
from mqconsole.readiness.fates import Effect
from mqconsole.readiness.forecast import Forecast
from mqconsole.readiness.headroom import Verdict
from mqconsole.readiness.impact import Impact
from mqconsole.readiness.places import Place
from mqconsole.readiness.report import DEFAULT_FACTOR, MAX_FACTOR
from mqconsole.readiness.serializers import ReadinessQuerySerializer, WhatIfQuerySerializer
from mqconsole.readiness.tables import HIT_TABLES, RegionTable

ROWS_A_LIST = 20
# The report is printed, so it is one page for any fleet of a likely size.
REGIONS_A_PAGE = 500


def _checked(serializer_class: type[Serializer[Any]], request: HttpRequest) -> dict[str, Any]:
    serializer = serializer_class(data=request.GET)
    if not serializer.is_valid():
        raise ValidationError([f"{name}: {' '.join(problems)}" for name, problems in serializer.errors.items()])
    return dict(serializer.validated_data)


def _oldest_poll(clusters: Iterable[Cluster]) -> Any:
    return min((cluster.polled_at for cluster in clusters if cluster.polled_at), default=None)


class WhatIfPage(LivePage):
    title = _("What if")
    section = "what-if"
    template_name = "readiness/what_if_page.html"
    live_template = "readiness/what_if.html"

    def get_buttons(self) -> Iterable[Link]:
        return [Link(_("Readiness report"), reverse("readiness"))]

    @property
    def asked(self) -> bool:
        return any(self.request.GET.get(name) for name in queries.PLACE_FIELDS)

    def live_subjects(self) -> Sequence[str]:
        return [FLEET_SUBJECT] if self.asked else []

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # The page's one list of places sends a place as a query string of its own.
        if place := request.GET.get("place"):
            rest = request.GET.copy()
            del rest["place"]
            return redirect(f"{reverse('what-if')}?{place}&{rest.urlencode()}".rstrip("&"))
        return super().get(request, *args, **kwargs)

    def place_choices(self) -> list[tuple[Any, list[tuple[str, str]]]]:
        racks = Rack.objects.select_related("datacenter")
        kinds: list[tuple[Any, Iterable[Host | Rack | DataCentre]]] = [
            (_("Data centres"), DataCentre.objects.all()),
            (_("Racks"), racks),
            (_("Hosts"), Host.objects.all()),
        ]
        asked = [(label, [Place(subject).query for subject in subjects]) for label, subjects in kinds]
        return [(label, [(urlencode(q), ", ".join(q.values())) for q in found]) for label, found in asked if found]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs, effects=Effect.choices)
        if not self.asked:
            return context
        try:
            query = _checked(WhatIfQuerySerializer, self.request)
            impact = queries.impact(query)
        except ValidationError as error:
            return context | {"errors": error.messages}
        tables = {
            name: table.of(self.request, queries.hit_rows(impact, name, query), prefix=f"{name}-", per_page=ROWS_A_LIST)
            for name, table in HIT_TABLES.items()
        }
        narrowed = any(query.get(name) for name in ("q", "cluster", "effect"))
        return context | {
            **_short_answer(impact),
            "tables": tables,
            "unowned": sum(not (hit.topic.application_id or hit.topic.system) for hit in impact.forecast.new_hits),
            "narrowed": narrowed,
            "nothing": _("No match.") if narrowed else _("None that the console knows of."),
            "oldest": _oldest_poll(each.facts.cluster for each in impact.forecast.clusters),
        }


def _short_answer(impact: Impact) -> dict[str, Any]:
    surely_hit = [row for row in impact.applications if row.effect is not Effect.UNKNOWN]
    return {
        "forecast": impact.forecast,
        "applications": sorted(surely_hit, key=lambda row: (row.priority, row.name)),
        "chosen": urlencode(impact.forecast.place.query),
    }


def host_panel(host: Host, request: HttpRequest) -> dict[str, Any]:
    return _short_answer(Impact(Forecast(Place(host))))


class ReadinessPage(LivePage):
    title = _("Readiness")
    section = "readiness"
    template_name = "readiness/readiness_page.html"
    live_template = "readiness/readiness.html"

    def get_buttons(self) -> Iterable[Link]:
        return [Link(_("What if"), reverse("what-if"))]

    def live_subjects(self) -> Sequence[str]:
        return [FLEET_SUBJECT]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        clusters = list(Cluster.objects.all())
        context = super().get_context_data(
            **kwargs, clusters=clusters, verdicts=Verdict.choices, factor=DEFAULT_FACTOR, max_factor=MAX_FACTOR
        )
        try:
            query = _checked(ReadinessQuerySerializer, self.request)
        except ValidationError as error:
            return context | {"errors": error.messages}
        rows = queries.region_rows(query)
        return context | {
            "factor": query["factor"],
            "table": RegionTable.of(self.request, rows, per_page=REGIONS_A_PAGE),
            "tally": [(verdict, n) for verdict in Verdict if (n := sum(row.verdict is verdict for row in rows))],
            "now": timezone.now(),
        }

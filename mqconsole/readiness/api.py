from collections.abc import Callable
from typing import Any

from django.urls import reverse
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.core.access import Access
from mqconsole.core.api import Pagination, validated
from mqconsole.readiness import queries
from mqconsole.readiness.listing import LISTINGS, REGIONS, Listing
from mqconsole.readiness.serializers import (
    ROW_SERIALIZERS,
    ForecastSerializer,
    ReadinessQuerySerializer,
    RegionReadinessSerializer,
    WhatIfQuerySerializer,
)

_ORDERING = OpenApiParameter("ordering", description="Field names, with `-` in front to descend.")


class WorkedOutViewSet(viewsets.GenericViewSet[Any]):
    access = Access()
    filter_backends = ()

    def page_of(self, rows: list[Any], listing: Listing, serializer: type[serializers.Serializer[Any]]) -> Response:
        terms = [term for term in map(str.strip, self.request.query_params.get("ordering", "").split(",")) if term]
        page = self.paginate_queryset(listing.ordered(rows, terms))  # type: ignore[arg-type]
        return self.get_paginated_response(serializer(page, many=True).data)


def _list_route(name: str) -> Callable[..., Response]:
    def route(self: WorkedOutViewSet, request: Request) -> Response:
        query = validated(WhatIfQuerySerializer, request.query_params)
        return self.page_of(queries.hit_rows(queries.impact(query), name, query), LISTINGS[name], ROW_SERIALIZERS[name])

    route.__name__, route.__doc__ = name, f"The {name} that the loss hits, worst first."
    described = extend_schema(parameters=[WhatIfQuerySerializer, _ORDERING], responses=ROW_SERIALIZERS[name](many=True))
    return described(action(detail=False)(route))


def _first_page(name: str) -> Any:
    fields: dict[str, Any] = {"count": serializers.IntegerField(), "next": serializers.URLField(allow_null=True)}
    return inline_serializer(f"FirstHit{name.title()}", {**fields, "results": ROW_SERIALIZERS[name](many=True)})


_ANSWER = type("WhatIfSerializer", (ForecastSerializer,), {name: _first_page(name) for name in LISTINGS})


class _OneAnswerSchema(AutoSchema):
    """The route that stands where a list usually does gives one object."""

    def _is_list_view(self, serializer: Any = None) -> bool:
        return getattr(self.view, "action", "") != "list"


class WhatIfViewSet(WorkedOutViewSet):
    schema = _OneAnswerSchema()

    @extend_schema(
        operation_id="what_if", parameters=[WhatIfQuerySerializer, OpenApiParameter("limit", int)], responses=_ANSWER
    )
    def list(self, request: Request) -> Response:
        """What the loss of a host, rack or data centre would do, with the first page of each list."""
        query = validated(WhatIfQuerySerializer, request.query_params)
        impact, limit = queries.impact(query), Pagination().get_limit(request) or 0
        answer = dict(ForecastSerializer(impact.forecast).data)
        for name, listing in LISTINGS.items():
            rows = listing.ordered(queries.hit_rows(impact, name, query))
            following = reverse(f"api-what-if-{name}", query={**query, "limit": limit, "offset": limit})
            answer[name] = {
                "count": len(rows),
                "next": request.build_absolute_uri(following) if len(rows) > limit else None,
                "results": ROW_SERIALIZERS[name](rows[:limit], many=True).data,
            }
        return Response(answer)

    partitions = _list_route("partitions")
    topics = _list_route("topics")
    groups = _list_route("groups")
    applications = _list_route("applications")
    teams = _list_route("teams")
    people = _list_route("people")


class ReadinessViewSet(WorkedOutViewSet):
    @extend_schema(parameters=[ReadinessQuerySerializer, _ORDERING], responses=RegionReadinessSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Each region's headroom at `factor` times its peak with its busiest host lost, worst first."""
        rows = queries.region_rows(validated(ReadinessQuerySerializer, request.query_params))
        return self.page_of(rows, REGIONS, RegionReadinessSerializer)

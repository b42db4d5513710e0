from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from mqconsole.accounts.authentication import signed_in
from mqconsole.core.api import DryRunSerializer, validated
from mqconsole.core.errors import Refused
from mqconsole.inventory.sheets.exporting import export_sheet
from mqconsole.inventory.sheets.importing import import_sheet, preview_import
from mqconsole.inventory.sheets.plan import Change
from mqconsole.inventory.sheets.reading import ENCODINGS, MAX_BYTES, decode, read_sheet


class BodyParser(parsers.BaseParser):
    """The body is the file, whatever type it claims: curl calls it a form."""

    media_type = "*/*"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        return {"file": stream}


class ImportQuerySerializer(DryRunSerializer):
    encoding = serializers.CharField(default=ENCODINGS[0], help_text=f"One of {', '.join(ENCODINGS)}.")
    digest = serializers.CharField(required=False, help_text="A dry run's. If the changes now differ, 409.")

    def validate_encoding(self, encoding: str) -> str:
        if encoding.lower() not in ENCODINGS:
            raise serializers.ValidationError(_("Use one of: %s. GB18030 includes GBK.") % ", ".join(ENCODINGS))
        return encoding.lower()


class ImportRemarkSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField(help_text="As a spreadsheet numbers it.")
    column = serializers.CharField(allow_null=True, help_text="Its heading in the file.")
    message = serializers.CharField()


class ImportChangeSerializer(serializers.Serializer[Change]):
    row = serializers.IntegerField()
    subject = serializers.CharField()
    node = serializers.IntegerField(source="node.pk", allow_null=True, help_text="Null for a change to a host.")
    field = serializers.CharField(help_text="A host that is added gains a `name`.")
    before = serializers.CharField()
    after = serializers.CharField()


class ImportSerializer(serializers.Serializer[Any]):
    summary = serializers.DictField(
        child=serializers.IntegerField(), help_text="`rows`, `hosts_added`, `hosts_changed`, `nodes_changed`."
    )
    columns = serializers.DictField(source="sheet.headings", child=serializers.CharField())
    ignored_columns = serializers.ListField(source="sheet.ignored", child=serializers.CharField())
    errors = ImportRemarkSerializer(many=True)  # type: ignore[assignment]
    warnings = ImportRemarkSerializer(many=True)
    changes = ImportChangeSerializer(many=True)
    digest = serializers.CharField()


class SheetRoutes(viewsets.GenericViewSet[Any]):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A caller of the export may accept only CSV."""
        return super().perform_content_negotiation(request, force or self.action == "export")

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """Every node and every host, as the import reads them."""
        headers = {"Content-Disposition": 'attachment; filename="inventory.csv"'}
        return HttpResponse(export_sheet(), content_type="text/csv; charset=utf-8", headers=headers)

    @extend_schema(
        parameters=[ImportQuerySerializer],
        request={"text/csv": OpenApiTypes.BINARY},
        responses={200: ImportSerializer, 400: ImportSerializer},
    )
    @action(detail=False, methods=["post"], url_path="import", parser_classes=[parsers.MultiPartParser, BodyParser])
    def import_file(self, request: Request) -> Response:
        """The body is the file, or a multipart form with `file`. With any error nothing is written.

        A missing column or an empty cell changes nothing; `-` clears a value.
        """
        query, actor = validated(ImportQuerySerializer, request.query_params), signed_in(request)
        file: Any = request.data.get("file")
        if not hasattr(file, "read"):
            raise Refused(_("Send the file as the body, or as the part `file` of a multipart form."))
        if beside := sorted(set(request.data) - {"file"}):
            raise Refused(_("Options go in the URL's query, not in the form: %s.") % ", ".join(beside))
        sheet = read_sheet(decode(file.read(MAX_BYTES + 1), query["encoding"]))
        if query["dry_run"]:
            plan = preview_import(sheet, actor=actor)
        else:
            plan = import_sheet(sheet, actor=actor, previewed=query.get("digest"))
        return Response(ImportSerializer(plan).data, status.HTTP_400_BAD_REQUEST if plan.errors else status.HTTP_200_OK)

import io

import jsonschema
from django.core.management import call_command

from mqconsole.coordinators.models import Member
from tests.core.routes import every_route, send


def test_openapi_schema_is_valid_and_made_without_warnings(db):
    printed = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=printed)
    assert "/api/v1/requests/{id}/approve/" in printed.getvalue()


def as_json_schema(part):
    """OpenAPI 3.0 has its own word for null."""
    if isinstance(part, list):
        return [as_json_schema(each) for each in part]
    if not isinstance(part, dict):
        return part
    plain = {name: as_json_schema(value) for name, value in part.items()}
    return {"anyOf": [{"type": "null"}, plain]} if part.get("nullable") else plain


def test_every_answer_fits_the_schema(ids, admin, anonymous):
    schema = as_json_schema(anonymous.read("schema/?format=json"))
    routes = {route for route in every_route() if route.startswith("GET /api/v1/")}
    for route in routes - {"GET /api/v1/", "GET /api/v1/schema/", "GET /api/v1/docs/", "GET /api/v1/hosts/export/"}:
        answer = schema["paths"][route.split()[1].replace("ID", "{id}")]["get"]["responses"]["200"]
        shape = answer["content"]["application/json"]["schema"] | {"components": schema["components"]}
        validator = jsonschema.Draft4Validator(shape, format_checker=jsonschema.FormatChecker())
        query = "?host=spare" if "what-if" in route else "?cluster=shop" if "/broker-" in route else ""
        query = f"?member={Member.objects.first().key}" if "coordinators/ID/history" in route else query
        errors = validator.iter_errors(send(admin, route + query, ids).json())
        assert [(error.json_path, error.message) for error in errors] == [], route


def test_no_migration_is_missing(db):
    printed = io.StringIO()
    call_command("makemigrations", "--check", "--dry-run", stdout=printed)
    assert "No changes detected" in printed.getvalue()

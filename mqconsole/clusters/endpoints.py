"""Endpoints as people paste them: from `bootstrap.servers`, `NAMESRV_ADDR` or a list."""

import re
from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

MAX_ENDPOINTS = 50
_ENDPOINT = re.compile(r"(?:\[[0-9a-f:.]{2,45}\]|(?:[\w-]{1,63}\.){0,30}[\w-]{1,63}\.?):(?P<port>\d{1,5})", re.ASCII)


def clean_endpoints(texts: Iterable[str]) -> list[str]:
    endpoints = list(dict.fromkeys(part.lower() for text in texts for part in re.split(r"[\s,;，；]+", text) if part))
    if not 1 <= len(endpoints) <= MAX_ENDPOINTS:
        raise ValidationError(_("Give between 1 and %s endpoints.") % MAX_ENDPOINTS)
    for endpoint in endpoints:
        if "://" in endpoint:
            raise ValidationError(_("Give host:port with no prefix such as %s://.") % endpoint.partition("://")[0][:30])
        match = _ENDPOINT.fullmatch(endpoint)
        if not match or not 0 < int(match["port"]) < 65536:
            raise ValidationError(_("%s is not host:port, with a port from 1 to 65535.") % endpoint[:100])
    return endpoints

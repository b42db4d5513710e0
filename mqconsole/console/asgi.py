import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.http import JsonResponse
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mqconsole.console.settings")
django_application = get_asgi_application()

from mqconsole.core.sockets import LiveSocket  # noqa: E402 - it needs Django set up


class _TooLarge(Exception):
    pass


async def limited_application(scope: Any, receive: Any, send: Any) -> None:
    """Django would take in a body of any size before a view could refuse it."""
    received = 0

    async def counted() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise _TooLarge
        return message

    try:
        await django_application(scope, counted, send)
    except _TooLarge:
        body = JsonResponse({"detail": "The body is larger than 1 MiB."}).content
        await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
        await send({"type": "http.response.body", "body": body})


application = ProtocolTypeRouter(
    {
        "http": limited_application,
        "websocket": SessionMiddlewareStack(URLRouter([re_path("", LiveSocket.as_asgi())])),
    }
)

import re

from django.urls import URLResolver, get_resolver


def every_route(patterns=None, prefix=""):
    """Each route as "METHOD path", with ID in the place of an object's id."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + re.sub(r"<int:\w+>", "ID", str(pattern.pattern))
        path = path.replace("<slug:verb>", "withdraw").replace("<slug:kind>", "host_unknown")
        if isinstance(pattern, URLResolver):
            yield from every_route(pattern.url_patterns, path)
            continue
        view = getattr(pattern.callback, "cls", None) or pattern.callback.view_class
        actions = getattr(pattern.callback, "actions", None)
        for method in view.http_method_names:
            served = method in actions if actions else hasattr(view, method) and method in ("get", "post")
            if served and method != "head":
                yield f"{method.upper()} /{path}"


def send(person, route, ids, body=None):
    method, path = route.split()
    if "ID" in path:
        path = path.replace("ID", str(ids[path.removeprefix("/api/v1").split("/")[1]]))
    if path.startswith("/api/v1/") and path != "/api/v1/docs/":
        return person.call(method, path.removeprefix("/api/v1/"), body)
    return person.browser.post(path, body) if method == "POST" else person.browser.get(path)

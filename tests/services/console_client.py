"""A small client for a running console. A path that does not start with a slash is under /api/v1/."""

import json
from http.cookiejar import CookieJar
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tests.waiting import wait

PATIENCE = 60


class Answer(NamedTuple):
    status: int
    text: str
    # Where it ended, after redirections.
    url: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, url, token=None):
        self.url, self.token, self._jar = url, token, CookieJar()
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self._jar))

    @property
    def cookies(self):
        return {cookie.name: cookie.value for cookie in self._jar}

    def call(self, method, path, body=None, headers=None):
        """Return the answer, whatever its status. A dict is sent as JSON, and bytes as they are."""
        proof = {"X-CSRFToken": self.cookies.get("mqconsole_csrf", "")}
        if self.token:
            proof = {"Authorization": f"Bearer {self.token}"}
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Content-Type": "application/json", **proof, **(headers or {})}
        request = Request(urljoin(f"{self.url}/api/v1/", path), data, headers, method=method)
        try:
            response = self._opener.open(request, timeout=PATIENCE)
        except HTTPError as refusal:
            response = refusal
        with response:
            return Answer(response.status, response.read().decode(), response.url)

    def _succeed(self, method, path, body=None):
        answer = self.call(method, path, body)
        assert answer.status < 300, f"{method} {path}: {answer.status} {answer.text[:2000]}"
        return answer

    def get(self, path, **query):
        return self._succeed("GET", f"{path}?{urlencode(query)}").json

    def post(self, path, **fields):
        return self._succeed("POST", path, fields).json

    def patch(self, path, **fields):
        return self._succeed("PATCH", path, fields).json

    def list(self, path, **query):
        return self.get(path, limit=1000, **query)["results"]

    def wait_for(self, path, condition=bool, **query):
        """Return the first item of a list that meets the condition, once there is one."""
        seen = []

        def found():
            seen[:] = self.list(path, **query)
            return next(filter(condition, seen), None)

        try:
            return wait(found, f"{path} {query}", PATIENCE, every=0.2)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; last seen: {seen[:5]}") from None

    def page(self, path):
        return self._succeed("GET", path).text

    def submit(self, path, **fields):
        return self.call(
            "POST", path, urlencode(fields).encode(), {"Content-Type": "application/x-www-form-urlencoded"}
        )

    def sign_in(self, name, password):
        self.page("/sign-in/")
        self.submit("/sign-in/", username=name, password=password)
        assert "mqconsole_session" in self.cookies, f"{name} could not sign in"
        return self

    def register(self, name, engine, endpoints, **fields):
        """Return the cluster once it has been polled."""
        self.post("clusters/", name=name, engine=engine, endpoints=list(endpoints), **fields)
        return self.wait_for("clusters/", lambda cluster: cluster["name"] == name and cluster["polled_at"])

    def apply(self, kind, application=None, **spec):
        return self.post("requests/", kind=kind, application=application, spec=spec)

    def approve(self, request):
        """Return the request once its job has ended."""
        self.post(f"requests/{request['id']}/approve/")
        return self.outcome(request)

    def outcome(self, request):
        def ended():
            current = self.get(f"requests/{request['id']}/")
            return current["state"] not in ("pending", "running") and current

        return wait(ended, f"request {request['id']} to end", PATIENCE, every=0.2)

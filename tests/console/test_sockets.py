import pytest
from websockets import ConnectionClosed, InvalidStatus

from tests.services.console_client import Client
from tests.services.pages import next_drawing, open_socket, wait_for_pushes


@pytest.fixture
def visitor(console):
    """A signed-in viewer, whose access a test may end."""
    name = f"visitor-{len(console.passwords)}"
    console.passwords[name] = console.admin.post("users/", username=name, role="viewer")["password"]
    return console.sign_in(name)


def test_the_page_is_sent_on_connecting_with_its_own_query(console):
    with open_socket(console.developer, "/topics/?q=ledger") as socket:
        html = next_drawing(socket)
    assert "ledger" in html
    assert "orders" not in html


def test_a_poll_redraws_the_page(console, simulator):
    topic = console.developer.wait_for("topics/", lambda found: found["tps_in"], cluster="trade", name="orders")
    idle = '<div class="tile-label">In</div><div class="tile-value">0</div>'
    with open_socket(console.developer, f"/topics/{topic['id']}/") as socket:
        assert idle not in next_drawing(socket)
        wait_for_pushes(socket)
        simulator.control.set_rate("trade", "orders", 0)
        try:
            assert idle in next_drawing(socket, idle)
        finally:
            simulator.control.set_rate("trade", "orders", 100)


def test_a_socket_without_a_sign_in_is_refused(console):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(Client(console.url), "/")


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://127.0.0.1:1", "null"])
def test_a_socket_from_another_origin_is_refused(console, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(console.admin, "/", origin)


@pytest.mark.parametrize("path", ["/nowhere/", "/topics/999999/", "/topics/apply/", "/api/v1/topics/"])
def test_only_a_live_page_has_a_socket(console, path):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(console.admin, path)


@pytest.mark.parametrize("ending", ["sign-out", "deactivation", "new password"])
def test_an_open_socket_is_closed_when_its_sign_in_ends(console, visitor, ending):
    user = f"users/{visitor.get('users/me/')['id']}/"
    with open_socket(visitor, "/") as socket:
        next_drawing(socket)
        if ending == "sign-out":
            visitor.submit("/sign-out/")
        elif ending == "deactivation":
            console.admin.patch(user, is_active=False)
        else:
            console.admin.post(f"{user}reset-password/")
        with pytest.raises(ConnectionClosed, match="4403"):
            next_drawing(socket, "nothing that a page holds")

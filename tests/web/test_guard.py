"""These speak to the app object. Nothing listens on, or calls, the addresses that they name."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.errors import UsageError
from cutis.web.app import create_app
from cutis.web.settings import Settings, as_origin

TOKEN = "correct-horse-battery"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}


@cache
def shared_app():
    return create_app(
        Settings(host="0.0.0.0", token=TOKEN, allow_hosts=("Lab.test",), allow_origins=("https://app.test",))
    )


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:9", "[::1]:8000"])
def test_this_machines_own_names_are_served(app, ask, host):
    assert ask(app, "GET", "/api/health", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host",
    ["other.test", "localhost.other.test", "127.0.0.1.other.test", "other.test@localhost", "192.0.2.1", ""],
)
@pytest.mark.parametrize("path", ["/", "/api/health", "/static/main.js"])
def test_any_other_host_is_refused(app, ask, host, path):
    response = ask(app, "GET", path, headers={"Host": host, "X-Forwarded-Host": "localhost"})
    assert (response.status_code, response.json()["code"]) == (400, "wrong_host")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3001"},
        {"Origin": "http://localhost:3000.other.test"},
        {"Origin": "https://localhost"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
@pytest.mark.parametrize("call", ["POST /api/analyze", "GET /api/health", "DELETE /app/studies/x"])
def test_another_site_cannot_drive_it(app, ask, headers, call):
    response = ask(app, *call.split(), headers=headers)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


def test_our_pages_and_links_to_the_front_page_pass(app, ask):
    assert ask(app, "GET", "/api/health", headers={"Origin": "http://localhost"}).status_code == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert ask(app, "GET", "/", headers=link).status_code == 200


def test_a_named_origin_may_call_and_read_every_answer(ask):
    origin = {"Origin": "https://app.test"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    answers = [
        ask(shared_app(), "OPTIONS", "/api/analyze", headers=origin | asking),
        ask(shared_app(), "POST", "/api/analyze", headers=origin),
        ask(shared_app(), "POST", "/api/analyze", headers=origin | SIGNED, files={"photo": b"1"}),
    ]
    assert [each.status_code for each in answers] == [200, 401, 422]
    assert {each.headers["access-control-allow-origin"] for each in answers} == {"https://app.test"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "lab.test"])
def test_any_other_address_needs_a_token(host):
    with pytest.raises(UsageError, match="needs a token"):
        Settings(host=host)
    assert not Settings(host=host, token=TOKEN).local


@pytest.mark.parametrize("token", ["", "short", "sixteen letters or more", "\u00e9" * 16])
def test_a_weak_token_is_refused(token):
    with pytest.raises(UsageError, match="16 or more"):
        Settings(token=token)


@pytest.mark.parametrize(
    "given", [None, "Bearer", f"Bearer {TOKEN}x", TOKEN, "Basic !", "Basic Og==", b"Bearer \xff"]
)
@pytest.mark.parametrize("path", ["/", "/openapi.json", "/static/main.js", f"/api/health?token={TOKEN}"])
def test_nothing_is_served_without_the_token(ask, given, path):
    response = ask(shared_app(), "GET", path, headers={"Authorization": given} if given else {})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, 'Basic realm="cutis"')


def test_the_token_serves_as_bearer_or_password_under_the_servers_names(ask):
    def status(host, **request):
        return ask(shared_app(), "GET", f"http://{host}/api/health", **request).status_code

    assert status("192.0.2.1:8000", headers=SIGNED) == status("lab.test", auth=("anyone", TOKEN)) == 200
    assert status("other.test", headers=SIGNED) == 400
    assert ask(shared_app(), "GET", "/openapi.json", headers=SIGNED).json()["security"]
    assert TOKEN not in repr(Settings(token=TOKEN))


@pytest.mark.parametrize(
    ("typed", "origin"),
    [("HTTPS://App.Test:443/", "https://app.test"), ("http://[::1]:3000", "http://[::1]:3000")],
)
def test_an_origin_is_read_as_a_browser_sends_it(typed, origin):
    assert as_origin(typed) == origin


@pytest.mark.parametrize(
    "typed", ["*", "null", "app.test", "localhost:3000", "https://*.test", "http://a/b", "http://a:x"]
)
def test_what_is_not_one_origin_is_refused(typed):
    with pytest.raises(UsageError, match="one site"):
        as_origin(typed)


@given(st.text("ab.:/[]*@0\u00e9", max_size=12))
def test_an_origin_is_refused_or_settled(rest):
    try:
        origin = as_origin(f"http://{rest}")
    except UsageError:
        return
    assert as_origin(origin) == origin


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/nowhere"])
def test_every_answer_is_hardened(app, ask, path):
    headers = ask(app, "GET", path).headers
    assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")


@pytest.mark.parametrize("path", ["%2e%2e/app.py", "..%2fapp.py", "%00"])
def test_static_files_end_at_their_folder(app, ask, path):
    assert ask(app, "GET", f"/static/{path}").status_code == 404

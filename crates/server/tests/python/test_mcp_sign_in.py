"""The official MCP client finds the issuer by itself, and signs in there."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.oauth import InMemoryOAuthStore, OAuthApp
from mcp.client.streamable_http import streamable_http_client
from served import Served, project

KEY = ec.generate_private_key(ec.SECP256R1())
WELL_KNOWN = "/.well-known/oauth-protected-resource"


@contextmanager
def issuer(granted):
    """An authorization server that registers any client. It notes each request for a token in `granted`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "registration")}
            about = {"issuer": url, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            keys = {"keys": [jwt.get_algorithm_by_name("ES256").to_jwk(KEY.public_key(), as_dict=True)]}
            self.reply(200, keys if self.path == "/keys" else about | endpoints)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/registration":
                return self.reply(201, json.loads(body) | {"client_id": "a-client"})
            granted.append(dict(parse_qsl(body)))
            claims = {"iss": url, "aud": "remit", "exp": int(time.time()) + 600, "sub": "ann"}
            return self.reply(200, {"access_token": jwt.encode(claims, KEY, "ES256"), "token_type": "Bearer"})

        def reply(self, status, document):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()


def serve(folder, issuer, **more):
    auth = {"jwks": f"{issuer}/keys", "issuer": issuer, "audience": "remit", **more}
    return Served(project(folder, "auth: " + json.dumps(auth)))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.anyio
async def test_a_client_with_no_token_signs_in_at_the_issuer(tmp_path):
    granted, scopes = [], []

    async def person(auth, challenge):
        asked = httpx2.URL((await auth.start_authorization(challenge)).url).params
        scopes.append(asked["scope"])
        await auth.finish_authorization(f"{asked['redirect_uri']}?code=a-code&state={asked['state']}")

    app = OAuthApp(
        "a test",
        store=InMemoryOAuthStore(),
        redirect_uri="http://127.0.0.1/{issuer_hash}/callback",
        authorization_handler=person,
    )
    with issuer(granted) as place, serve(tmp_path, place, scopes=["openid", "remit"]) as server:
        urls = [f"{server.url}/mcp/clerk{route}" for route in ("", "/plain", "/ask")]
        for url in urls:
            async with (
                httpx2.AsyncClient(auth=app.auth(url, user_id="ann"), trust_env=False, timeout=60) as http,
                Client(streamable_http_client(url, http_client=http)) as client,
            ):
                assert (await client.list_tools()).tools
    assert [request["resource"] for request in granted] == urls
    assert scopes == ["openid remit"] * 3


@pytest.mark.parametrize(
    ("settings", "public"),
    [({}, "https://remit.example.com"), ({"url": "https://example.com/remit/"}, "https://example.com/remit")],
)
def test_behind_a_proxy_the_public_address_is_named(tmp_path, settings, public):
    proxied = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "remit.example.com"}
    with (
        issuer([]) as place,
        serve(tmp_path, place, **settings) as server,
        httpx2.Client(base_url=server.url, headers=proxied, trust_env=False) as http,
    ):
        challenge = f'Bearer resource_metadata="{public}{WELL_KNOWN}/mcp/clerk"'
        for headers, ending in [({}, ""), ({"Authorization": "Bearer stale"}, ', error="invalid_token"')]:
            refused = http.post("/mcp/clerk", headers=headers)
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, challenge + ending)
        for route in ("", "/mcp/clerk", "/mcp/nobody"):
            assert http.get(WELL_KNOWN + route).json() == {
                "resource": public + route,
                "authorization_servers": [place],
                "bearer_methods_supported": ["header"],
            }


def test_with_only_a_service_key_there_is_nowhere_to_sign_in(tmp_path):
    with Served(project(tmp_path)) as server, httpx2.Client(base_url=server.url, trust_env=False) as http:
        assert http.post("/mcp/clerk").headers["WWW-Authenticate"] == "Bearer"
        assert http.get(WELL_KNOWN + "/mcp/clerk").status_code == 404

"""Tokens that PyJWT signs, against a key set that the test serves and rotates."""

import json
import signal
import time
from typing import Any

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from served import ASK, HOST, VOID, Served, project, stand_in

ISSUER = "https://id.example.com"
KEYS: dict[str, Any] = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "PS384": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
SECRET = b"a secret that the key set gives away"


def public(algorithm):
    jwk = jwt.get_algorithm_by_name(algorithm).to_jwk(KEYS[algorithm].public_key(), as_dict=True)
    return {**jwk, "kid": algorithm, "alg": algorithm}


def token(algorithm="RS256", key=None, **changes):
    claims = {"iss": ISSUER, "aud": "remit", "exp": int(time.time()) + 600, "sub": "ann", "org": "north"}
    claims = {name: value for name, value in {**claims, **changes}.items() if value is not None}
    signed = jwt.encode(claims, key or KEYS.get(algorithm, ""), algorithm, {"kid": algorithm})
    return {"Authorization": f"Bearer {signed}"}


def auth(jwks):
    claims = {"roles": "realm.roles", "tenant": "org"}
    return "auth: " + json.dumps({"jwks": jwks, "issuer": ISSUER, "audience": "remit", "claims": claims})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    secret = {**jwt.get_algorithm_by_name("HS256").to_jwk(SECRET, as_dict=True), "kid": "HS256"}
    keys = {"keys": [{"kty": "from the future"}, secret, *map(public, KEYS)]}
    with stand_in(lambda *_: keys) as jwks, Served(project(tmp_path_factory.mktemp("jwt"), auth(jwks))) as served:
        yield served


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_token_names_the_actor(server, algorithm):
    run = server.call("/v1/runs", ASK, token(algorithm)).json["run"]
    for actor, status in [({"id": "ann", "tenant": "north"}, 200), ({"id": "ann"}, 404)]:
        assert server.call(f"/v1/runs/{run}", None, {**HOST, "Remit-Actor": json.dumps(actor)}).status == status


def test_the_times_of_a_token_may_have_fractions(server):
    now = int(time.time())
    assert server.call("/v1/runs", ASK, token(exp=now + 600.5, nbf=now - 0.5)).status == 200


@pytest.mark.parametrize(
    ("headers", "detail"),
    [
        ({}, "no credential"),
        ({"Authorization": "Bearer guess"}, "neither"),
        (token(exp=int(time.time()) - 10), "expired"),
        (token(exp=None), "lacks the claim `exp`"),
        (token(nbf=int(time.time()) + 500), "not valid yet"),
        (token("none"), "neither"),
        (token(key=KEYS["PS384"]), "no key of the issuer"),
        (token("HS256", SECRET), "public key"),
        (token(aud="another"), "another audience"),
        (token(aud=[]), "another audience"),
        (token(aud=None), "lacks the claim `aud`"),
        (token(iss="https://other.example.com"), "another issuer"),
        (token(sub=None), "lacks the claim `sub`"),
        (token(org=None), "lacks the claim `org`"),
    ],
)
def test_a_bad_token_is_refused(server, headers, detail):
    reply = server.call("/v1/runs", ASK, headers)
    assert (reply.status, detail in reply.json["detail"]) == (401, True), reply


@pytest.mark.parametrize(
    "member",
    [
        {"actor": {"id": "bob"}},
        {"actor": {"roles": ["accountant"]}},
        {"now": "2020-01-01T00:00:00Z"},
        {"grants": ["invoices.void"]},
        {"input": {"account": "a-1"}},
    ],
)
def test_only_the_host_states_who_when_and_what_is_allowed(server, member):
    reply = server.call("/v1/runs", {**ASK, **member}, token())
    assert (reply.status, "may not state" in reply.json["detail"]) == (400, True), reply
    assert server.call("/v1/runs", {**ASK, **member}).json["outcome"] == "answered"


def test_a_token_may_give_an_input_that_no_tool_binds(server):
    assert server.call("/v1/runs", {**ASK, "input": {"page": "home"}}, token()).json["outcome"] == "answered"


def test_no_other_route_takes_an_actor_beside_a_token(server):
    actor = {"id": "bob"}
    replies = [
        server.call("/v1/runs", ASK, {**token(), "Remit-Actor": json.dumps(actor)}),
        server.call("/v1/confirmations/any", {"confirm": True, "actor": actor}, token()),
        server.call("/evaluations", {"actor": actor}, token()),
    ]
    assert all("may not state" in reply.json["detail"] for reply in replies), replies
    assert server.call("/rulesets/any/manifest?channel=server", None, token()).status == 401


def test_roles_come_from_the_token(server):
    assert server.call("/v1/runs", VOID, token()).json["steps"][0]["codes"] == ["not_permitted"]


@pytest.mark.parametrize("other", [{"sub": "bob"}, {"org": "south"}])
def test_nothing_of_an_actor_is_within_anothers_reach(server, other):
    realm = {"roles": ["accountant"]}
    owner, stranger = token(realm=realm), token(realm=realm, **other)
    request = {**VOID, "key": str(other), "conversation": str(other)}
    paused = server.call("/v1/runs", request, owner).json
    confirmation = f"/v1/confirmations/{paused['confirmation']['id']}"

    assert server.call(f"/v1/runs/{paused['run']}", None, stranger) == server.call("/v1/runs/none", None, stranger)
    assert [server.call(confirmation, {"confirm": it}, stranger).status for it in (True, False)] == [404, 404]
    # In the owner's conversation, a new message would have ended the pause.
    assert server.call("/v1/runs", request, stranger).json["run"] != paused["run"]
    assert server.call(confirmation, {"confirm": True}, owner).json["outcome"] == "acted"


def test_keys_rotate_and_outlast_an_issuer_that_is_down(tmp_path):
    published: list[object] = [None]
    with stand_in(lambda *_: published[-1]) as jwks, Served(project(tmp_path, auth(jwks))) as server:

        def status(algorithm):
            return server.call("/v1/runs", ASK, token(algorithm)).status

        assert status("RS256") == 503
        published.append({"keys": [public("RS256")]})
        assert status("RS256") == 200
        published.append({"keys": [public("ES256")]})
        assert [status("ES256"), status("RS256")] == [200, 401]
        published.append(None)
        assert [status("EdDSA"), status("ES256")] == [401, 200]


def test_a_reload_cannot_switch_authentication_off(tmp_path):
    root = project(tmp_path, auth("keys.json"))
    (root / "keys.json").write_text(json.dumps({"keys": [public("EdDSA")]}))
    with Served(root, REMIT_SERVICE_KEY="") as server:
        settings = root / "remit.yaml"
        settings.write_text(settings.read_text().replace(auth("keys.json"), ""))
        server.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + 60
        while "only a restart" not in server.log.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert server.call("/v1/runs", ASK, {}).status == 401
        assert server.call("/v1/runs", ASK, token("EdDSA")).status == 200


def test_a_tool_gets_its_own_actors_token_and_the_store_never_does(tmp_path):
    seen = []

    def bank(headers, _):
        seen.append(headers["Authorization"])
        return {"paid_with": headers["Authorization"]}

    with stand_in(lambda *_: {"keys": [public("ES256")]}) as jwks, stand_in(bank) as url:
        root = project(tmp_path, auth(jwks))
        settings = root / "remit.yaml"
        headers = '/payments", headers: { Authorization: "Bearer {token}" } }'
        settings.write_text(settings.read_text().replace('/payments" }', headers))
        turns = [{"calls": [{"tool": "invoices.pay", "arguments": {"invoice": "7"}}]}, {"text": "That is all."}]
        with (root / "stubs/clerk.yaml").open("a") as stub:
            stub.write(f"  - {json.dumps({'assistant': 'clerk', 'message': 'Pay.', 'turns': turns})}\n")
        first, later = token("ES256", jti="first"), token("ES256", jti="later")

        with Served(root, TOOL_URL=url) as server:

            def pay(confirming):
                body = {"assistant": "clerk", "message": "Pay.", "conversation": "c"}
                pause = server.call("/v1/runs", body, first).json["confirmation"]["id"]
                return server.call(f"/v1/confirmations/{pause}", {"confirm": True}, confirming).json

            for host in [HOST, {**HOST, "Remit-Actor": json.dumps({"id": "ann", "tenant": "north"})}]:
                result = pay(host)
                assert (result["reason"], result["actions"][0]["status"], seen) == ("no_token", "failed", [])
                assert "`invoices.pay` needs the actor's own bearer token" in result["detail"]
            assert (pay(later)["outcome"], seen) == ("acted", [later["Authorization"]])

    kept = b"".join(path.read_bytes() for path in [root / "log", *(root / ".remit").glob("*.db*")] if path.is_file())
    assert b"paid_with" in kept
    for sent in [first, later]:
        assert sent["Authorization"].rpartition(".")[2].encode() not in kept

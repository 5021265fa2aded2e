"""Every command against a real broker that asks for TLS, logins and permissions."""

import asyncio
import base64
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest

from streaming.kafka.broker import free_port, run_broker
from streaming.kafka.topics import SCORING
from tests.night import audit, traffic
from tests.rig import Rig, wait_for
from tests.streaming.sources.fake_api import FakeApi, events, poll
from tests.streaming.worker.test_faults import CLEAN, FEED

PASSWORD = "s3cret-of-the-rink"
GAME = 2030020001
TOPIC, GROUP, PREFIXED, ALLOW = 2, 3, 4, 3  # Kafka's codes
READ, WRITE, CREATE, DESCRIBE_CONFIGS = 3, 4, 5, 10
LOGIN = "org.apache.kafka.common.security.{} required{};"
TOKEN = "".join(
    base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "."
    for part in ({"alg": "none"}, {"sub": "crew", "iat": 1, "exp": 9 * 10**9})
)


def certificate(folder, name, *options):
    """A key and its certificate in NAME.pem, and the certificate alone in NAME.crt."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
    subprocess.run([*request.split(), *files, *options], cwd=folder, check=True)
    parts = [(folder / f"{name}.{kind}").read_text() for kind in ("key", "crt")]
    (folder / f"{name}.pem").write_text("".join(parts))


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl, which makes the certificates, is not installed")
    folder = tmp_path_factory.mktemp("secured")
    for authority in ("ca", "stranger"):
        certificate(folder, authority, "-addext", "keyUsage=keyCertSign")
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext"
    for name in ("broker", "crew"):
        certificate(folder, name, *signed.split(), "subjectAltName=IP:127.0.0.1")
    protocols = {"CLIENTS": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    protocols |= {"LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT", "MUTUAL": "SSL"}
    protocols |= {"TOKEN": "SASL_PLAINTEXT", "BRIEF": "SASL_PLAINTEXT"}
    at = {name: f"127.0.0.1:{free_port()}" for name in protocols}
    scram = LOGIN.format("scram.ScramLoginModule", "")
    users = f' user_crew="{PASSWORD}" user_guest="{PASSWORD}"'
    settings = {
        "listeners": ",".join(f"{name}://{address}" for name, address in at.items()),
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "controller.quorum.voters": f"1@{at['CONTROLLER']}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": LOGIN.format("plain.PlainLoginModule", users),
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.bare.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.bare.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.token.sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.token.oauthbearer.sasl.jaas.config": LOGIN.format(
            "oauthbearer.OAuthBearerLoginModule", ' unsecuredLoginStringClaim_sub="broker"'
        ),
        "listener.name.brief.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.brief.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.brief.scram-sha-256.connections.max.reauth.ms": 1000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:crew;User:CN=crew",
    }
    logins = [
        f"--add-scram=SCRAM-SHA-{bits}=[name=crew,password={PASSWORD}]" for bits in (256, 512)
    ]
    (folder / "password").write_text(f"{PASSWORD}\r\n")
    (folder / "token").write_text(f"{TOKEN}\n")
    with run_broker(int(at["CLIENTS"].split(":")[1]), folder, settings, logins) as kafka:
        yield SimpleNamespace(at=at, folder=folder, kafka=kafka)
        kafka.kill()


@pytest.fixture
def rig(secured, tmp_path, monkeypatch):
    """The test reads through the open listener, and commands are pointed at the others."""
    monkeypatch.chdir(secured.folder)
    monkeypatch.setenv("RINKCAST_LIBRARY_LOG_LEVEL", "DEBUG")
    with Rig(secured.at["CLIENTS"], tmp_path) as rig:
        yield rig


def grant(rig, resource, *operations, under=""):
    """Let the user `guest` do these things under the rig's prefix."""

    async def create():
        async with rig.cluster.connect(AIOKafkaAdminClient) as admin:
            for operation in operations:
                scope = resource, rig.cluster.name("") + "." + under, PREFIXED
                await admin._send_request(
                    CreateAclsRequest(*scope, "User:guest", "*", operation, ALLOW)
                )

    asyncio.run(create())


def login(mechanism, user="crew"):
    return f"--sasl {mechanism} --username {user}"


@pytest.mark.parametrize(
    ("listener", "options"),
    [
        ("LOGIN", f"--tls-ca ca.crt {login('PLAIN', 'guest')}"),
        ("LOGIN", f"--tls-ca ca.crt {login('scram-sha-512')} --password-file password"),
        ("BARE", login("SCRAM-SHA-256")),
        ("MUTUAL", "--tls-ca ca.crt --tls-cert crew.pem"),
        ("TOKEN", "--sasl OAUTHBEARER --oauth-command 'cat token'"),
    ],
    ids=[
        "PLAIN over TLS, least rights",
        "SCRAM over TLS",
        "SCRAM alone",
        "client certificate",
        "OAUTHBEARER",
    ],
)
def test_every_command_works_and_logs_no_secret(rig, secured, monkeypatch, listener, options):
    monkeypatch.setenv("RINKCAST_PASSWORD", "overruled" if "file" in options else PASSWORD)
    grant(rig, TOPIC, READ, WRITE, CREATE, DESCRIBE_CONFIGS)
    grant(rig, GROUP, READ)
    rig.options += [f"--brokers={secured.at[listener]}", *shlex.split(options)]
    port, game = free_port(), rig.folder / "game.json"
    game.write_bytes(poll(events()[:30], GAME + 1))

    def served():
        with suppress(OSError):
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/games/{GAME}"))

    with FakeApi() as api:
        api.serve(GAME, poll(events()))
        worker, gateway = rig.start("worker"), rig.start("gateway", "--port", port)
        done = [
            rig.run("replay", game, "--speed", "max"),
            rig.run("follow", GAME, "--api", api.url, "--interval", 0.01, "--linger", 0),
        ]
    rig.ready(worker)
    wait_for(lambda: "final" in json.dumps(served()))
    done += [rig.run("tail", "games", "--no-follow"), rig.run("status")]
    assert [command.returncode for command in done] == [0] * 4
    assert str(GAME + 1) in done[2].stdout
    assert "stable" in done[3].stdout
    logs = [worker.log.read_text(), gateway.log.read_text(), *(one.stderr for one in done)]
    assert "aiokafka" in logs[0]
    assert not any(PASSWORD in log or TOKEN in log for log in logs)


@pytest.mark.parametrize(
    ("command", "listener", "options", "cause"),
    [
        ("worker", "LOGIN", f"--tls-ca ca.crt {login('PLAIN', 'nobody')}", "refused the user"),
        ("tail", "BARE", f"{login('SCRAM-SHA-256')} --password-file ca.crt", "or the password"),
        ("gateway", "LOGIN", f"--tls-ca stranger.crt {login('PLAIN')}", "is not trusted"),
        ("status", "LOGIN", f"--tls {login('PLAIN')}", "is not trusted"),
        ("status", "BARE", login("PLAIN"), "does not offer --sasl PLAIN"),
        ("status", "MUTUAL", "--tls-ca ca.crt", "needs --tls, --tls-cert or --sasl"),
        ("status", "LOGIN", "", "needs --tls, --tls-cert or --sasl"),
        ("status", "BARE", "", "needs --tls, --tls-cert or --sasl"),
        ("status", "MUTUAL", "--tls-cert crew.crt", "cannot load --tls-ca or --tls-cert"),
        ("status", "TOKEN", "--sasl OAUTHBEARER", "need each other"),
        ("status", "TOKEN", "--sasl OAUTHBEARER --oauth-command false", "must print one token"),
        ("status", "TOKEN", "--sasl OAUTHBEARER --oauth-command whoami", "refused the token"),
        ("status", "BARE", "--sasl PLAIN", "--sasl needs --username"),
        ("tail", "LOGIN", f"--tls-ca ca.crt {login('PLAIN', 'guest')}", "have it created with 2"),
    ],
)
def test_a_refusal_is_one_clear_line(rig, secured, command, listener, options, cause):
    environment = os.environ | {"RINKCAST_PASSWORD": PASSWORD}
    del environment["RINKCAST_LIBRARY_LOG_LEVEL"]
    done = rig.run(command, "--brokers", secured.at[listener], *options.split(), env=environment)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line
    assert PASSWORD not in line


def test_a_certificate_for_another_host_is_refused(rig, secured):
    address = secured.at["MUTUAL"].replace("127.0.0.1", "localhost")
    done = rig.run("status", "--brokers", address, "--tls-ca", "ca.crt", "--tls-cert", "crew.pem")
    assert "Hostname mismatch" in done.stderr.splitlines()[-1]


def test_a_user_who_may_only_read_is_told_that_topics_go_unchecked(rig, secured, monkeypatch):
    monkeypatch.setenv("RINKCAST_PASSWORD", PASSWORD)
    rig.read("xg")
    grant(rig, TOPIC, READ)
    options = f"--brokers {secured.at['LOGIN']} --tls-ca ca.crt {login('PLAIN', 'guest')}"
    done = rig.run("tail", "xg", "--no-follow", *options.split())
    assert done.returncode == 0
    assert "topic cannot be checked" in done.stderr


def test_a_worker_follows_models_that_it_may_not_write(rig, secured, monkeypatch, other_bundle):
    monkeypatch.setenv("RINKCAST_PASSWORD", PASSWORD)
    rig.read(*SCORING)
    grant(rig, TOPIC, READ, DESCRIBE_CONFIGS)
    grant(rig, GROUP, READ)
    for base in {*SCORING} - {"plays"}:
        grant(rig, TOPIC, WRITE, under=base)
    guest = f"--brokers {secured.at['LOGIN']} --tls-ca ca.crt {login('PLAIN', 'guest')}".split()
    worker = rig.worker(*guest)  # the models topic is missing, and it may not make one
    assert "published models are out of reach" in worker.log.read_text()
    assert rig.run("publish", other_bundle).returncode == 0
    wait_for(lambda: '"model changed"' in worker.log.read_text())
    refused = rig.run("publish", "shipped", *guest)
    assert refused.returncode == 1
    assert "Authorization" in refused.stderr.splitlines()[-1]
    assert len(rig.run("publish", "--list").stdout.splitlines()) == 1


def test_a_producer_can_be_stopped_while_the_broker_takes_nothing(rig, secured):
    with FakeApi() as api:
        api.serve(GAME, poll(events()[:5]))
        follower = rig.start("follow", GAME, "--api", api.url, "--interval", 0.01)
        wait_for(lambda: api.polls(GAME) > 1)
        secured.kafka.send_signal(signal.SIGSTOP)
        try:
            api.serve(GAME, poll(events()))
            wait_for(lambda: follower.log.read_text().count('"sending"') == 2)
            follower.terminate()
            assert follower.wait() == 0
        finally:
            secured.kafka.send_signal(signal.SIGCONT)


def test_a_worker_outlasts_logins_that_expire_every_second(rig, secured, monkeypatch, model):
    monkeypatch.setenv("RINKCAST_PASSWORD", PASSWORD)
    monkeypatch.setenv("RINKCAST_LIBRARY_LOG_LEVEL", "ERROR")
    worker = rig.worker(f"--brokers={secured.at['BRIEF']}", *login("SCRAM-SHA-256").split())
    with traffic(rig, FEED, rate=200):
        time.sleep(10)
    assert audit(rig, model) == CLEAN
    assert "RuntimeError" not in worker.log.read_text()

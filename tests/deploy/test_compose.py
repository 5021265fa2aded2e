import json
import os
import re
import shlex
import tomllib

import yaml

from tests.deploy.tools import ROOT, parsed, tool

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()


def services(**variables):
    arguments = "--file", "deploy/compose.yaml", "config", "--format", "json"
    return json.loads(tool("docker-compose", *arguments, env=os.environ | variables))["services"]


def settings(service, program="rinkcast"):
    variables = {name: value for name, value in service["environment"].items() if value}
    return parsed([program, *service["command"]], variables)


def test_services_fit_the_commands_and_each_other():
    found = services(RINKCAST_TOKEN="secret")
    worker, gateway = settings(found["worker"]), settings(found["gateway"])
    assert worker["brokers"] == gateway["brokers"]
    assert f"://{worker['brokers']}" in found["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f":{worker['http_port']}/readyz" in found["worker"]["healthcheck"]["test"][-1]
    assert gateway["port"] == found["gateway"]["ports"][0]["target"]
    assert gateway["token"] == "secret"
    trainer = settings(found["trainer"], "rinkcast-trainer")
    assert (trainer["brokers"], trainer["at"].hour) == (worker["brokers"], 10)
    assert str(trainer["dir"]) == found["trainer"]["volumes"][0]["target"] in DOCKERFILE


def test_ports_are_published_on_loopback_only():
    ports = [port for service in services().values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_images_get_all_that_the_package_needs():
    copies = re.findall(r"^COPY (?!--from)(.+)", DOCKERFILE, re.MULTILINE)
    copied = {source for line in copies for source in shlex.split(line)[:-1]}
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert copied == {*packages, "pyproject.toml", "constraints.txt", PROJECT["project"]["readme"]}
    ignore = (ROOT / "deploy" / "Dockerfile.dockerignore").read_text().split()
    assert {line[1:] for line in ignore if line[0] == "!"} == copied
    extras = set(re.findall(r'"\.\[(\w+)\]"', DOCKERFILE))
    assert extras == {"gpu", "train"} <= PROJECT["project"]["optional-dependencies"].keys()


def test_every_image_runs_as_the_chart_s_user():
    stages = {name: base for base, name in re.findall(r"^FROM (\S+) AS (\S+)", DOCKERFILE, re.M)}
    assert [stages[target] for target in ("cpu", "gpu", "train")] == ["runtime"] * 3
    assert re.findall(r"^USER (.+)", DOCKERFILE, re.MULTILINE) == ["10001:10001"]
    chart = ROOT / "deploy" / "chart"
    assert "runAsUser: 10001" in (chart / "templates" / "_parts.tpl").read_text()
    version = yaml.safe_load((chart / "Chart.yaml").read_text())["appVersion"]
    assert version == PROJECT["project"]["version"]


def test_the_images_install_pinned_versions():
    assert DOCKERFILE.index("PIP_CONSTRAINT=/source/constraints.txt") < DOCKERFILE.index("pip inst")
    pinned = set(re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    project = PROJECT["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["gpu"]
    assert {re.match(r"[\w-]+", name)[0] for name in wanted} <= pinned

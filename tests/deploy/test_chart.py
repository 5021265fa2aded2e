import json

import pytest
import yaml

from streaming.kafka.cluster import Cluster
from tests.deploy.tools import ROOT, parsed, tool

LEAGUE = ("--values", "tests/deploy/league.yaml")


def render(*options):
    text = tool("helm", "template", "rinkcast", "deploy/chart", *options)
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


def pod_of(workload):
    return workload["spec"].get("jobTemplate", workload)["spec"]["template"]["spec"]


def settings(container, folder):
    """The command's parameters, with `folder` standing in for the mounted Secret."""
    mounts = [mount["mountPath"] for mount in container["volumeMounts"]]
    variables = {}
    for variable in container.get("env", ()):
        value = variable.get("value", "from a Secret")
        assert not value.startswith("/") or value.startswith(tuple(mounts))
        variables[variable["name"]] = value.replace("/secrets/kafka", str(folder))
    for name in ("ca.crt", "client.pem"):
        (folder / name).touch()
    return parsed(container["command"], variables)


@pytest.mark.parametrize("options", [(), LEAGUE])
def test_every_container_fits_its_command(options, tmp_path):
    tool("helm", "lint", "--strict", "deploy/chart", *options)
    objects = render(*options)
    pods = [pod_of(one) for (kind, _), one in objects.items() if kind in ("Deployment", "Job")]
    assert len(pods) == (4 if options else 2)
    for pod in pods:
        assert pod["enableServiceLinks"] is False
        assert pod["securityContext"]["runAsNonRoot"]
        volumes = {volume["name"] for volume in pod["volumes"]}
        for container in pod["containers"] + pod.get("initContainers", []):
            found = settings(container, tmp_path)
            assert {mount["name"] for mount in container["volumeMounts"]} == volumes
            for port in container.get("ports", ()):
                assert port["containerPort"] == found.get("http_port", found.get("port"))
                assert found.get("http_host", found.get("host")) == "0.0.0.0"
            if container["name"] == "gateway":
                assert found["token"] == "from a Secret"


def test_each_feed_has_workers_and_is_scaled_on_its_own_lag(tmp_path):
    objects = render(*LEAGUE)
    for feed in ("east", "7"):
        deployment = objects["Deployment", f"rinkcast-worker-{feed}"]
        found = settings(pod_of(deployment)["containers"][0], tmp_path)
        assert (found["feed"], found["sasl"], found["tls"]) == (feed, "SCRAM-SHA-512", True)
        assert str(found["model"]) == "/models/january"
        assert "replicas" not in deployment["spec"]
        (trigger,) = objects["ScaledObject", f"rinkcast-worker-{feed}"]["spec"]["triggers"]
        cluster = Cluster(found["brokers"], found["prefix"])
        assert trigger["metadata"]["topic"] == cluster.name("plays", feed)
        assert trigger["metadata"]["consumerGroup"] == cluster.name("workers", feed)
        assert (trigger["metadata"]["tls"], trigger["metadata"]["sasl"]) == (
            "enable",
            "scram_sha512",
        )
        assert ("TriggerAuthentication", trigger["authenticationRef"]["name"]) in objects


def test_the_nightly_update_logs_in_as_a_user_of_its_own(tmp_path):
    assert ("CronJob", "rinkcast-update") not in render(*LEAGUE)  # its workers keep to a bundle
    objects = render(*LEAGUE, "--set", "models.bundle=,update.download=pwhl")
    pod = pod_of(objects["CronJob", "rinkcast-update"])
    (container,) = pod["containers"]
    found = settings(container, tmp_path)
    assert (found["download"], found["league"], found["prefix"]) == (True, "pwhl", "air")
    assert {mount["name"] for mount in container["volumeMounts"]} == {
        v["name"] for v in pod["volumes"]
    }
    assert ("PersistentVolumeClaim", "rinkcast-update") in objects
    assert "rinkcast-kafka" not in json.dumps(pod)
    assert [key for key, one in objects.items() if 'rinkcast-trainer"}' in json.dumps(one)] == [
        ("CronJob", "rinkcast-update")
    ]


def test_a_token_takes_the_place_of_a_password(tmp_path):
    objects = render("--set", "kafka.sasl=OAUTHBEARER,kafka.oauthCommand=print-token")
    found = settings(pod_of(objects["Deployment", "rinkcast-worker"])["containers"][0], tmp_path)
    assert (found["oauth_command"], found["username"]) == ("print-token", None)


def test_a_feed_overrides_the_worker_s_settings():
    objects = render(*LEAGUE)
    on_gpu, on_cpu = (pod_of(objects["Deployment", f"rinkcast-worker-{n}"]) for n in ("east", "7"))
    for container in on_gpu["containers"] + on_gpu["initContainers"]:
        assert container["image"].endswith("-gpu")
        assert container["resources"]["limits"] == {"memory": "8Gi", "nvidia.com/gpu": 1}
    assert {"name": "RINKCAST_ENGINE", "value": "gpu"} in on_gpu["containers"][0]["env"]
    assert "initContainers" not in on_cpu
    assert on_cpu["containers"][0]["resources"]["limits"] == {"memory": "1Gi"}


def test_the_monitoring_files_arrive_whole():
    objects, files = render(*LEAGUE), ROOT / "deploy" / "chart" / "files"
    rules = yaml.safe_load((files / "alerts.yaml").read_text())
    assert objects["PrometheusRule", "rinkcast"]["spec"] == rules
    dashboard = objects["ConfigMap", "rinkcast-dashboard"]["data"]["rinkcast.json"]
    assert json.loads(dashboard) == json.loads((files / "dashboard.json").read_text())


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("feeds[0].name=a,feeds[1].name=a", "listed twice"),
        ("feeds[0].name=Rink_1", "does not match pattern"),
        ("kafka.sasl=OAUTHBEARER", "needs kafka.oauthCommand"),
        ("kafka.tsl=true", "tsl"),
        ("models.bundle=january", "needs models.claim"),
        ("trainer.enabled=true,models.claim=models", "needs trainer.out"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, cause):
    assert cause in tool("helm", "template", "deploy/chart", "--set", values, fails=True)


def test_the_gateway_alone_gets_the_themes():
    objects = render("--set", "gateway.themes={ours}")
    pod = pod_of(objects["Deployment", "rinkcast-gateway"])
    (container,) = pod["containers"]
    assert {"name": "theme-ours", "configMap": {"name": "ours"}} in pod["volumes"]
    assert container["volumeMounts"][-1]["mountPath"] == "/themes/ours"
    assert {"name": "RINKCAST_THEMES", "value": "/themes"} in container["env"]
    assert sum("theme-ours" in json.dumps(one) for one in objects.values()) == 1

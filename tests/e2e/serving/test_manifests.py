"""The manifests, against the schema that Kubernetes' own Python client is generated from."""
import re

import pytest
import yaml
from kubernetes.client import models

from support.server import serving_idly
from support.store import Store
from support.tools import ROOT

MANIFESTS = ROOT / "packaging/kubernetes"
PLAIN_TYPES = {"str": str, "int": int, "bool": bool, "object": (str, int)}


def validate(value, kind):
    """Refuses unknown fields and wrong types. A model refuses what lacks a required field."""
    if kind in PLAIN_TYPES:
        assert isinstance(value, PLAIN_TYPES[kind]), f"{value!r} is no {kind}"
        return value
    if items := re.fullmatch(r"list\[(.*)]", kind):
        assert isinstance(value, list), f"{value!r} is no list"
        return [validate(item, items[1]) for item in value]
    if items := re.fullmatch(r"dict[(\[]str, (.*).", kind):
        return {key: validate(item, items[1]) for key, item in value.items()}
    model = getattr(models, kind)
    names = {field: name for name, field in model.attribute_map.items()}
    assert set(value) <= set(names), f"{kind} has no {set(value) - set(names)}"
    return model(**{names[field]: validate(item, model.openapi_types[names[field]])
                    for field, item in value.items()})


@pytest.mark.parametrize("name", ["pushing.yaml", "scraped.yaml"])
def test_a_manifest_is_a_daemonset_whose_arguments_work(name, tmp_path):
    manifest = validate(yaml.safe_load((MANIFESTS / name).read_text()), "V1DaemonSet")
    assert (manifest.api_version, manifest.kind) == ("apps/v1", "DaemonSet")
    template = manifest.spec.template
    assert manifest.spec.selector.match_labels == template.metadata.labels
    container, = template.spec.containers
    assert {mount.name for mount in container.volume_mounts} == {
        volume.name for volume in template.spec.volumes}

    line = " ".join(container.args)
    assert set(re.findall(r"\$\((\w+)\)", line)) == {item.name for item in container.env or ()}
    for mount in container.volume_mounts:
        (tmp_path / mount.name).mkdir()
        line = line.replace(f"={mount.mount_path}", f"={tmp_path / mount.name}")
    (tmp_path / "secret/token").write_text("token")
    with Store() as store:
        line = line.replace(f"=:{container.ports[0].container_port}", "=127.0.0.1:0")
        command, *arguments = re.sub(r"http://\S+", store.url, line).split()
        assert command == "serve" and "--listen=127.0.0.1:0" in arguments
        with serving_idly(tmp_path, *arguments, listen=()) as server:
            server.get(container.liveness_probe.http_get.path)


@pytest.mark.parametrize("field, value", [("hostPid", True), ("hostPID", "yes"),
                                          ("containers", [{"image": "has no name"}])])
def test_the_check_refuses_mistakes(field, value):
    manifest = yaml.safe_load((MANIFESTS / "scraped.yaml").read_text())
    manifest["spec"]["template"]["spec"][field] = value
    with pytest.raises((AssertionError, ValueError)):
        validate(manifest, "V1DaemonSet")

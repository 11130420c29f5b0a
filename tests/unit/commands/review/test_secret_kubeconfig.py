"""A preview hides a secret kubeconfig's value, so the provider's step tells a new one from a lost pin."""

from .previews import OUR_PIN, reviewed, step

SECRET = {"kubeconfig": "[secret]"}
PIN = step("update", OUR_PIN, SECRET | {"namespace": "kube-system", "workload": "kube-dns"})


def test_a_new_kubeconfig_restarts_nothing_and_a_lost_pin_does():
    provider = "gke-zero:index:SystemWorkloads$pulumi:providers:kubernetes"
    assert not reviewed(step("update", provider, SECRET, diffReasons=["kubeconfig"]), PIN)["disruptive"]
    assert reviewed(step("same", provider, SECRET), PIN)["disruptive"]

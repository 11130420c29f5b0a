"""Which value of which field leaves a cluster, a pool or stored data less secure or less protected."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import IPv4Network, collapse_addresses
from typing import Any

from .provider_fields import Kind, field_at

Fields = Mapping[str, Any]

AUTHORIZED = "masterAuthorizedNetworksConfig"
CIDR_BLOCKS = f"{AUTHORIZED}.cidrBlocks"
IP_ENDPOINT = "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled"
_PRIVATE_ENDPOINT = "privateClusterConfig.enablePrivateEndpoint"
_GOOGLES_ADDRESSES = f"{AUTHORIZED}.gcpPublicCidrsAccessEnabled"
_DNS_ENDPOINT = "controlPlaneEndpointsConfig.dnsEndpointConfig"
_EVERYONE = IPv4Network("0.0.0.0/0")
_ALL_APIS = ("cloud-platform", "https://www.googleapis.com/auth/cloud-platform")


@dataclass(frozen=True)
class Safeguard:
    field: str
    loss: str
    """What a weaker value does, to follow the resource's name in a sentence."""
    is_weakened: Callable[[Fields, Fields], bool]
    """Takes all of the resource's fields, before and after."""
    also: tuple[str, ...] = ()
    """Other fields that it depends on."""


def weakened(kind: Kind, before: Fields, after: Fields) -> list[Safeguard]:
    """The safeguards of a cluster or a pool that are weaker in `after`. Both are the provider's fields."""
    found = [each for each in SAFEGUARDS[kind] if each.is_weakened(before, after)]
    earlier = before.get("nodePools") or ()
    for index, pool in enumerate(after.get("nodePools") or ()):
        namesakes = [each for each in earlier if each.get("name") == pool.get("name")] if pool.get("name") else []
        for was in (namesakes or earlier[index:])[:1]:
            found += [replace(each, field=f"nodePools[{index}].{each.field}") for each in weakened("pool", was, pool)]
    return found


def has_ip_endpoint(cluster: Fields) -> bool:
    return field_at(cluster, IP_ENDPOINT) is not False


def _authorized_networks(cluster: Fields) -> list[IPv4Network]:
    """The addresses that may reach the cluster's IP endpoints, with ranges that adjoin merged."""
    if not has_ip_endpoint(cluster):
        return []
    if cluster.get(AUTHORIZED) is None:
        return [_EVERYONE]
    networks = []
    for block in field_at(cluster, CIDR_BLOCKS) or ():
        with suppress(ValueError):  # The provider refuses what is no range.
            networks.append(IPv4Network(block.get("cidrBlock"), strict=False))
    return list(collapse_addresses(networks))


def admits_more(cluster: Fields, than: Fields) -> bool:
    """Whether some address may reach the IP endpoints of `cluster`, and not those of the other."""
    others = _authorized_networks(than)
    return not all(any(map(network.subnet_of, others)) for network in _authorized_networks(cluster))


def _falls(field: str, loss: str, strength: Callable[[Fields], int], also: tuple[str, ...] = ()) -> Safeguard:
    return Safeguard(field, loss, lambda before, after: strength(after) < strength(before), also)


def _ranked(field: str, loss: str, *weakest_first: object, unset: object = None) -> Safeguard:
    """`unset` is what holds where the field is left out. Without it, and for a value not listed, nothing is claimed."""

    def is_weakened(before: Fields, after: Fields) -> bool:
        old, new = (unset if field_at(each, field) in (None, "") else field_at(each, field) for each in (before, after))
        return old in weakest_first and new in weakest_first[: weakest_first.index(old)]

    return Safeguard(field, loss, is_weakened)


def _turned_off(field: str, loss: str, *, unset: bool | None = False) -> Safeguard:
    return _ranked(field, loss, False, True, unset=unset)


def _turned_on(field: str, loss: str, *, unset: bool | None = False) -> Safeguard:
    return _ranked(field, loss, True, False, unset=unset)


def _removed(field: str, loss: str) -> Safeguard:
    return _falls(field, loss, lambda fields: bool(field_at(fields, field)))


def _loses_an_entry(field: str, loss: str) -> Safeguard:
    return Safeguard(field, loss, lambda before, after: not _entries(before, field) <= _entries(after, field))


def _gains_an_entry(field: str, loss: str) -> Safeguard:
    return Safeguard(field, loss, lambda before, after: not _entries(after, field) <= _entries(before, field))


def _while(holds: Callable[[Fields], object], *safeguards: Safeguard) -> Iterator[Safeguard]:
    """Safeguards that matter only if something holds of the resource afterwards."""

    def narrowed(each: Safeguard) -> Safeguard:
        return replace(each, is_weakened=lambda before, after: bool(holds(after)) and each.is_weakened(before, after))

    return map(narrowed, safeguards)


def _entries(fields: Fields, field: str) -> set[str]:
    return set(map(str, field_at(fields, field) or ()))


def _is_open_to_everyone(cluster: Fields) -> bool:
    return _authorized_networks(cluster) == [_EVERYONE] and field_at(cluster, _PRIVATE_ENDPOINT) is not True


def _is_opened_wider(before: Fields, after: Fields) -> bool:
    return has_ip_endpoint(before) and not _is_open_to_everyone(after) and admits_more(after, before)


def _is_default_account(account: object) -> bool:
    return account in (None, "", "default") or str(account).endswith("-compute@developer.gserviceaccount.com")


def _respects_pdbs(pool: Fields) -> bool:
    return any(each.get("respectPdbDuringNodePoolDeletion") for each in pool.get("nodeDrainConfigs") or ())


def _enforces_network_policy(cluster: Fields) -> bool:
    calico = field_at(cluster, "networkPolicy.enabled") is True
    has_add_on = field_at(cluster, "addonsConfig.networkPolicyConfig.disabled") is not True
    return cluster.get("datapathProvider") == "ADVANCED_DATAPATH" or (calico and has_add_on)


def _checks_images(cluster: Fields) -> bool:
    mode = field_at(cluster, "binaryAuthorization.evaluationMode")
    return str(mode).endswith("ENFORCE") or field_at(cluster, "binaryAuthorization.enabled") is True


def _encrypts_secrets(cluster: Fields) -> int:
    state = str(field_at(cluster, "databaseEncryption.state"))
    return {"ENCRYPTED": 1, "ALL_OBJECTS_ENCRYPTION_ENABLED": 2}.get(state, 0)


def _of_a_machine(block: str) -> Iterator[Safeguard]:
    """The safeguards that a pool's nodeConfig and auto-provisioning's defaults share."""
    account, scopes, shielded = (
        f"{block}.{name}" for name in ("serviceAccount", "oauthScopes", "shieldedInstanceConfig")
    )
    yield _turned_off(f"{shielded}.enableSecureBoot", "turns off Secure Boot")
    yield _turned_off(f"{shielded}.enableIntegrityMonitoring", "turns off integrity monitoring", unset=True)
    yield _removed(f"{block}.bootDiskKmsKey", "stops encrypting boot disks with your own key")
    yield _falls(
        account,
        "runs nodes as Compute Engine's default service account, which is often an Editor of the project",
        lambda fields: not _is_default_account(field_at(fields, account)),
    )
    yield from _while(
        lambda fields: _is_default_account(field_at(fields, account)),
        _falls(
            scopes,
            "lets nodes call every Google API as the default service account",
            lambda fields: _entries(fields, scopes).isdisjoint(_ALL_APIS),
            also=(account,),
        ),
    )


def _of_management(block: str) -> Iterator[Safeguard]:
    yield _turned_off(f"{block}.autoUpgrade", "turns off auto-upgrade, so nodes get no security patches", unset=True)
    yield _turned_off(f"{block}.autoRepair", "turns off auto-repair, so a broken node stays", unset=True)


def _read_only_port(block: str) -> Safeguard:
    loss = "opens the kubelet's read-only port, which asks for no credentials"
    return _ranked(f"{block}.insecureKubeletReadonlyPortEnabled", loss, "TRUE", "FALSE", unset="FALSE")


def _signed_modules(block: str) -> Safeguard:
    field = f"{block}.linuxNodeConfig.nodeKernelModuleLoading.policy"
    loss = "lets nodes load unsigned kernel modules"
    return _falls(field, loss, lambda fields: field_at(fields, field) == "ENFORCE_SIGNED_MODULES")


def _writable_cgroups(block: str) -> Safeguard:
    return _turned_on(f"{block}.containerdConfig.writableCgroups.enabled", "lets containers write to their cgroups")


_UNPROTECTED = "loses its deletion protection"
_DELETION_POLICY = _falls(
    "deletionPolicy", _UNPROTECTED, lambda fields: fields.get("deletionPolicy") in ("PREVENT", "ABANDON")
)
# Each of Google's services has its own spelling.
OF_STORED_DATA = (
    _DELETION_POLICY,
    _turned_off("deletionProtection", _UNPROTECTED, unset=None),
    _ranked("deletionProtection", _UNPROTECTED, "UNPROTECTED", "PROTECTED"),
    _turned_off("deletionProtectionEnabled", _UNPROTECTED),
    _turned_off("settings.deletionProtectionEnabled", _UNPROTECTED),
    _turned_off("enableDropProtection", _UNPROTECTED),
    _ranked("deleteProtectionState", _UNPROTECTED, "DELETE_PROTECTION_DISABLED", "DELETE_PROTECTION_ENABLED"),
    _turned_on("forceDestroy", "can now be deleted while it holds data"),
    _turned_on("deleteContentsOnDestroy", "can now be deleted while it holds data"),
    _turned_off("settings.backupConfiguration.enabled", "turns off backups", unset=None),
    _turned_off("versioning.enabled", "stops keeping old versions of its objects", unset=None),
)

_OF_NODES = (
    *_of_a_machine("nodeConfig"),
    _read_only_port("nodeConfig.kubeletConfig"),
    _signed_modules("nodeConfig"),
    _writable_cgroups("nodeConfig"),
    _ranked(
        "nodeConfig.workloadMetadataConfig.mode",
        "leaves Workload Identity, so any pod can use the node's service account",
        "GCE_METADATA",
        "GKE_METADATA",
    ),
    _ranked("nodeConfig.metadata.disable-legacy-endpoints", "opens the legacy metadata endpoints", "false", "true"),
    _ranked(
        "nodeConfig.metadata.block-project-ssh-keys", "admits the project's SSH keys", "false", "true", unset="false"
    ),
    _turned_off("nodeConfig.confidentialNodes.enabled", "stops encrypting its nodes' memory"),
    _turned_off("nodeConfig.enableConfidentialStorage", "turns off confidential storage"),
    _turned_on("nodeConfig.linuxNodeConfig.swapConfig.encryptionConfig.disabled", "stops encrypting swap"),
    _ranked(
        "nodeConfig.localSsdEncryptionMode",
        "stops encrypting local SSDs with ephemeral keys",
        "STANDARD_ENCRYPTION",
        "EPHEMERAL_KEY_ENCRYPTION",
        unset="STANDARD_ENCRYPTION",
    ),
    _falls(
        "nodeConfig.sandboxConfig",
        "stops running pods in GKE Sandbox",
        lambda fields: any(field_at(fields, f"nodeConfig.sandboxConfig.{key}") for key in ("type", "sandboxType")),
    ),
    _gains_an_entry("nodeConfig.kubeletConfig.allowedUnsafeSysctls", "lets pods set more unsafe sysctls"),
)

_OPENS_IP = "opens an IP endpoint of its control plane"
OPEN_TO_EVERYONE = _falls(
    CIDR_BLOCKS,
    "lets every address on the internet reach its control plane",
    lambda cluster: not _is_open_to_everyone(cluster),
    also=(AUTHORIZED, IP_ENDPOINT, _PRIVATE_ENDPOINT),
)
_OF_ENDPOINTS = (
    OPEN_TO_EVERYONE,
    Safeguard(CIDR_BLOCKS, "lets more addresses reach its control plane", _is_opened_wider, also=(AUTHORIZED,)),
    *_while(
        lambda cluster: has_ip_endpoint(cluster) and not _is_open_to_everyone(cluster),
        _turned_on(IP_ENDPOINT, _OPENS_IP, unset=True),
        _turned_off(_PRIVATE_ENDPOINT, _OPENS_IP),
        _turned_on(
            _GOOGLES_ADDRESSES, "lets the VMs of every Google Cloud customer reach its control plane", unset=True
        ),
        _turned_off(
            f"{AUTHORIZED}.privateEndpointEnforcementEnabled",
            "stops applying its authorized networks to the private endpoint",
        ),
        _turned_on(
            "privateClusterConfig.masterGlobalAccessConfig.enabled", "opens its private endpoint to all regions"
        ),
    ),
    _turned_on(f"{_DNS_ENDPOINT}.allowExternalTraffic", "opens the DNS endpoint of its control plane"),
    _turned_on(f"{_DNS_ENDPOINT}.enableK8sTokensViaDns", "accepts Kubernetes tokens at its DNS endpoint, without IAM"),
    _turned_on(f"{_DNS_ENDPOINT}.enableK8sCertsViaDns", "accepts client certificates at its DNS endpoint, without IAM"),
)

_OF_ACCESS = (
    _turned_on("enableLegacyAbac", "turns on legacy ABAC, which grants access that RBAC does not"),
    _turned_on(
        "masterAuth.clientCertificateConfig.issueClientCertificate",
        "issues a client certificate, which cannot be revoked",
    ),
    _ranked(
        "anonymousAuthenticationConfig.mode", "accepts anonymous requests beyond health checks", "ENABLED", "LIMITED"
    ),
    _turned_on(
        "rbacBindingConfig.enableInsecureBindingSystemAuthenticated",
        "allows role bindings to every Google account",
        unset=None,
    ),
    _turned_on(
        "rbacBindingConfig.enableInsecureBindingSystemUnauthenticated",
        "allows role bindings to anonymous users",
        unset=None,
    ),
    _removed("authenticatorGroupsConfig.securityGroup", "stops using Google Groups for RBAC"),
    _removed("workloadIdentityConfig.workloadPool", "turns off Workload Identity"),
)

_OF_WORKLOADS = (
    _falls(
        "networkPolicy.enabled",
        "stops enforcing NetworkPolicies",
        _enforces_network_policy,
        also=("datapathProvider", "addonsConfig.networkPolicyConfig"),
    ),
    _turned_off("enableFqdnNetworkPolicy", "stops enforcing FQDN network policies"),
    _turned_off("enableCiliumClusterwideNetworkPolicy", "stops enforcing cluster-wide network policies"),
    _falls("binaryAuthorization", "stops enforcing Binary Authorization", _checks_images),
    _turned_off("podSecurityPolicyConfig.enabled", "stops enforcing PodSecurityPolicies"),
    _turned_on("allowNetAdmin", "lets pods have the NET_ADMIN capability"),
    _turned_on("serviceExternalIpsConfig.enabled", "lets a Service intercept traffic with externalIPs"),
    _gains_an_entry("autopilotPrivilegedAdmissions", "admits more privileged workloads"),
    *(
        _turned_off(f"autopilotClusterPolicyConfig.{name}", "lifts a restriction of its cluster policy")
        for name in ("noStandardNodePools", "noSystemImpersonation", "noSystemMutation", "noUnsafeWebhooks")
    ),
)

_OF_ENCRYPTION = (
    _falls("databaseEncryption.state", "encrypts less of etcd with your own key", _encrypts_secrets),
    _turned_off("confidentialNodes.enabled", "stops encrypting its nodes' memory"),
    _falls(
        "inTransitEncryptionConfig",
        "stops encrypting traffic between nodes",
        lambda cluster: str(cluster.get("inTransitEncryptionConfig")).endswith("INTER_NODE_TRANSPARENT"),
    ),
    *(
        _removed(f"userManagedKeysConfig.{name}", "stops encrypting the control plane's data with your own key")
        for name in ("controlPlaneDiskEncryptionKey", "gkeopsEtcdBackupEncryptionKey")
    ),
    _turned_off("meshCertificates.enableCertificates", "stops issuing mTLS certificates to workloads"),
    _turned_off("workloadAltsConfig.enableAlts", "turns off ALTS for workloads"),
    *(
        _turned_off(f"{name}.rotationConfig.enabled", "stops rotating the secrets that it takes from Secret Manager")
        for name in ("secretManagerConfig", "secretSyncConfig")
    ),
)

_SCANS_LESS = "scans less for vulnerabilities"
_AUDITS_LESS = "audits less of its workloads' configuration"
_OF_DETECTION = (
    _loses_an_entry("loggingConfig.enableComponents", "stops sending some of its logs"),
    _falls("loggingService", "stops sending logs", lambda cluster: cluster.get("loggingService") != "none"),
    _loses_an_entry("monitoringConfig.enableComponents", "stops sending some of its metrics"),
    _falls("monitoringService", "stops sending metrics", lambda cluster: cluster.get("monitoringService") != "none"),
    _ranked("clusterTelemetry.type", "stops sending some of its logs", "DISABLED", "SYSTEM_ONLY", "ENABLED"),
    _turned_off("enableIntranodeVisibility", "hides traffic within a node from flow logs and firewall rules"),
    _ranked("securityPostureConfig.mode", _AUDITS_LESS, "DISABLED", "BASIC", "ENTERPRISE", unset="BASIC"),
    _ranked(
        "securityPostureConfig.vulnerabilityMode",
        _SCANS_LESS,
        *(f"VULNERABILITY_{level}" for level in ("DISABLED", "BASIC", "ENTERPRISE")),
        unset="VULNERABILITY_DISABLED",
    ),
    _ranked("protectConfig.workloadConfig.auditMode", _AUDITS_LESS, "DISABLED", "BASIC"),
    _ranked("protectConfig.workloadVulnerabilityMode", _SCANS_LESS, "DISABLED", "BASIC"),
)

_PUBLIC_NODES = "gives nodes public IP addresses"
_AUTO_PROVISIONED = "clusterAutoscaling.autoProvisioningDefaults"
SAFEGUARDS: dict[Kind, tuple[Safeguard, ...]] = {
    "pool": (
        *_OF_NODES,
        *_of_management("management"),
        _turned_off("networkConfig.enablePrivateNodes", _PUBLIC_NODES, unset=None),
        _falls("nodeDrainConfigs", "will ignore PDBs when it is deleted", _respects_pdbs),
        _DELETION_POLICY,
    ),
    "cluster": (
        *_OF_ENDPOINTS,
        *_OF_ACCESS,
        *_OF_WORKLOADS,
        *_OF_ENCRYPTION,
        *_OF_DETECTION,
        *_OF_NODES,
        *_while(
            lambda cluster: field_at(cluster, "clusterAutoscaling.enabled") or cluster.get("enableAutopilot"),
            *_of_a_machine(_AUTO_PROVISIONED),
            *_of_management(f"{_AUTO_PROVISIONED}.management"),
        ),
        _turned_off("privateClusterConfig.enablePrivateNodes", _PUBLIC_NODES),
        _turned_off("enableShieldedNodes", "turns off Shielded Nodes, so a node's identity can be forged", unset=True),
        _read_only_port("nodePoolDefaults.nodeConfigDefaults"),
        _read_only_port("nodePoolAutoConfig.nodeKubeletConfig"),
        _signed_modules("nodePoolAutoConfig"),
        _writable_cgroups("nodePoolDefaults.nodeConfigDefaults"),
        _ranked(
            "nodeCreationConfig.nodeCreationMode", "lets kubelets register nodes", "VIA_KUBELET", "VIA_CONTROL_PLANE"
        ),
        _turned_on("enableKubernetesAlpha", "becomes an alpha cluster, which gets no security patches"),
        _falls(
            "releaseChannel.channel",
            "leaves its release channel",
            lambda cluster: field_at(cluster, "releaseChannel.channel") != "UNSPECIFIED",
        ),
        _falls(
            "gkeAutoUpgradeConfig.patchMode",
            "gets patches later",
            lambda cluster: field_at(cluster, "gkeAutoUpgradeConfig.patchMode") == "ACCELERATED",
        ),
        _turned_off("addonsConfig.gkeBackupAgentConfig.enabled", "turns off Backup for GKE"),
        _turned_off("deletionProtection", _UNPROTECTED, unset=True),
        _DELETION_POLICY,
    ),
}

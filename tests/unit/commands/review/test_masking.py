"""Generated secrets in generated surroundings never reach a pull request."""

import base64
import json
import random
import string

import pytest

from components.commands.review.masking import masked

PROSE = [
    "error:",
    "Traceback (most recent call last):",
    "while reading",
    "https://example.com/a",
    "at 12:00",
    "me@x.org",
    "",
]
NAMES = ["password", "DB_PASSWORD", "passphrase", "token", "accessToken", "client_secret", "api-key", "client-key-data"]
SHAPES = [
    "{name}: {secret}",
    "{name}={secret}",
    '"{name}": "{secret}"',
    "{{'{name}': '{secret}'}}",
    "{name}: Bearer {secret}",
    "{name}: |\n  {secret}\n  {secret}",
    "{name}:\n{secret}",
    "--password {secret}",
    "Authorization: Basic {secret}",
    "b'Bearer {secret}\\n'",
    "postgres://user:{secret}@db:5432/x",
    "curl -u me:{secret} https://example.com",
]


def password(rng):
    """Words of letters, which the test looks for, between the characters that end a careless pattern."""
    words = ["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(3)]
    return "".join(word + rng.choice(["@", " ", ",", '"', "'", ":", "/", "-", "\\"]) for word in words)[:-1], words


def private_key(rng):
    body = [base64.b64encode(rng.randbytes(48)).decode() for _ in range(4)]
    kind, header = rng.choice(
        [("", []), ("ENCRYPTED ", []), ("RSA ", ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,AB", ""])]
    )
    end = rng.choice([[f"-----END {kind}PRIVATE KEY-----"], []])
    pem = "\n".join([f"-----BEGIN {kind}PRIVATE KEY-----", *header, *body, *end])
    return rng.choice([pem, json.dumps({"type": "service_account", "private_key": pem}, indent=2), repr(pem)]), body


@pytest.mark.parametrize("seed", range(4))
def test_no_part_of_a_secret_is_left(seed):
    rng = random.Random(seed)
    for _ in range(500):
        texts, parts = [], []
        for _ in range(rng.randint(1, 3)):
            secret, words = password(rng)
            text = rng.choice(SHAPES).format(name=rng.choice(NAMES), secret=secret)
            text, words = private_key(rng) if rng.random() < 0.25 else (text, words)
            texts.append(f"{rng.choice(PROSE)} {text} {rng.choice(PROSE)}".strip())
            parts += words
        message = "\n".join(texts)
        message = rng.choice([message, json.dumps(message), message.replace("\n", "\r\n")])
        assert not [part for part in parts if part in masked(message)], message


@pytest.mark.parametrize("secret", ["ya29.a0AfH6", "AIzaSyD4x9QpLm2VbN8cK1tR7wZ3eYhU6oJf0Gs", "0f3a" * 10])
def test_a_key_with_no_name_is_masked(secret):
    assert secret not in masked(f"cannot use {secret} here")


@pytest.mark.parametrize(
    "text",
    [
        "Pulumi.dev.yaml:4: pools.gpu.overrides.nodeConfig.ephemeralStorageLocalSsdConfig: unknown setting.",
        "projects/my-project/locations/us-central1-a/clusters/zero-1a2b3c4/nodePools/zero-db-5d6e7f8 not found",
        "authorizedNetworks: 0.0.0.0/0 opens the IP endpoint. See https://example.com:443/docs",
        "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS",
    ],
)
def test_an_ordinary_error_stays_readable(text):
    assert masked(text) == text

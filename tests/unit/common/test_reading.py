"""The one reader behind every command."""

import gzip
import io
import os
import threading

import pytest

from components.common.errors import InputError
from components.common.reading import MAX_BYTES, parse_json, read_text

TEXT = "name: café\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_from_a_file_or_standard_input(tmp_path, monkeypatch, encoding, pack):
    data = pack(TEXT.encode(encoding))
    (tmp_path / "file").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read_text(tmp_path / "file") == read_text("-") == TEXT


def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[TEXT.encode()]).start()
    assert read_text(tmp_path / "pipe") == TEXT


def test_a_stray_byte_is_refused_with_its_line(tmp_path):
    (tmp_path / "file").write_bytes(b"a: 1\n" + TEXT.encode("latin-1"))
    with pytest.raises(InputError, match=r"file:2: .* Save it as UTF-8.* Make one"):
        read_text(tmp_path / "file", "Make one.")


def test_the_limit_holds_for_a_file_a_stream_and_what_gzip_hides(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="sparse is over the limit of 200 MiB"):
        read_text(tmp_path / "sparse")
    (tmp_path / "packed").write_bytes(gzip.compress(b" " * 4096))
    for source in (tmp_path / "packed", "/dev/zero"):
        with pytest.raises(InputError, match="over the limit of 2 KiB"):
            read_text(source, limit=2048)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone", "gone: No such file or directory. Make one."),
        ("", "Is a directory. Make one."),
        ("a\0b", "null byte. Make one."),
        ("cut", "cut-off or damaged gzip file"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, message):
    (tmp_path / "cut").write_bytes(gzip.compress(TEXT.encode())[:-6])
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name, "Make one.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}\n{}", "f:2: not one JSON document"),
        ("[" * 10**5, "nested too deeply"),
        ("9" * 10**4, "thousands of digits"),
    ],
    ids=["two", "deep", "long"],
)
def test_bad_json(text, message):
    with pytest.raises(InputError, match=f"{message}.*Make one"):
        parse_json(text, "f", "Make one.")

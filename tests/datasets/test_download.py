import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pooch
import pytest

from skiso.datasets import _download, fetch_wikipedia

CONTENT = ',Sentence,Language_code\n0,NA,en\n1,"Café, please.",en\n'.encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server, with the registry pointing at it."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            requests.append(self.path)

    (tmp_path / "en.csv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/en.csv"
        registry = tmp_path / "registry.txt"
        registry.write_text(f"wikipedia/en.csv {hashlib.sha256(CONTENT).hexdigest()} {url}\n")
        monkeypatch.setattr(_download, "_registry", lambda: registry)
        monkeypatch.setenv("SKISO_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield SimpleNamespace(
            requests=requests, source=tmp_path / "en.csv", copy=tmp_path / "data/wikipedia/en.csv"
        )
        http.shutdown()


def test_downloads_once_and_then_writes_nothing(server):
    assert fetch_wikipedia().texts == ["NA", "Café, please."]
    os.utime(server.copy.parent, ns=(0, 0))
    assert fetch_wikipedia().texts == ["NA", "Café, please."]
    assert server.requests == ["/en.csv"]
    assert server.copy.parent.stat().st_mtime_ns == 0


def test_a_damaged_copy_is_replaced(server):
    fetch_wikipedia()
    server.copy.write_bytes(CONTENT[:-9])
    assert len(fetch_wikipedia().texts) == 2
    assert server.copy.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda path: path.write_text("x"), "SHA256"), (os.remove, "404")]
)
def test_a_failed_download_leaves_nothing(server, spoil, cause):
    spoil(server.source)
    with pytest.raises(OSError, match=f"SKISO_DATA.*{cause}"):
        fetch_wikipedia()
    assert list(server.copy.parent.iterdir()) == []


def test_other_folders(server, tmp_path, monkeypatch):
    fetch_wikipedia(data_home=tmp_path / "given")
    monkeypatch.delenv("SKISO_DATA")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    fetch_wikipedia()
    for folder in "given", "cache/skiso":
        assert (tmp_path / folder / "wikipedia/en.csv").read_bytes() == CONTENT

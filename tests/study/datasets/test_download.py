import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from torchvision.datasets import MNIST

from study.datasets import catalogue
from study.datasets.digits import download_digits, read_digits
from study.datasets.download import download
from study.errors import InputError
from tests import digit_files, trees

BODY = bytes(range(250)) * 4000
MD5 = hashlib.md5(BODY).hexdigest()
WHOLE = 200, len(BODY), BODY


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, length, body = self.server.replies.pop(0)
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    """Answers each request with the next of its `replies`: a status, the length it claims, and a body."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/images.zip"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def kept(cache):
    return [path.name for path in (cache / "downloads").iterdir() if path.suffix != ".lock"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, len(BODY), BODY[:600_000]), "cut off at 60%"),
        ((200, 13, b"<html></html>"), "wrong checksum"),
        ((404, 0, b""), "Not Found"),
        ((200, 10**18, b""), "MB free"),
    ],
)
def test_a_bad_download_is_not_kept_and_the_next_run_fetches_again(server, cache, reply, cause):
    server.replies = [reply, WHOLE]
    with pytest.raises(InputError, match=cause) as error:
        download(server.url, MD5)
    assert str(cache / "downloads") in str(error.value)
    assert kept(cache) == []
    assert download(server.url, MD5).read_bytes() == BODY


def test_a_dead_server_says_where_to_put_a_copy_which_is_then_used(server, cache):
    server.replies = []  # the handler fails, and the connection drops
    server.handle_error = lambda *args: None
    with pytest.raises(InputError, match=r"put a copy at .*images\.zip$"):
        download(server.url, MD5)
    (cache / "downloads/images.zip").write_bytes(BODY)
    assert download(server.url, MD5).read_bytes() == BODY


def test_a_damaged_copy_and_a_killed_download_are_replaced(server, cache):
    server.replies = [WHOLE]
    (cache / "downloads").mkdir()
    (cache / "downloads/images.zip").write_bytes(BODY[:-1])
    (cache / "downloads/.draft-0123abcd-images.zip").write_bytes(BODY[:9])
    assert download(server.url, MD5).read_bytes() == BODY
    assert kept(cache) == ["images.zip"]


def test_tiny_imagenet_is_downloaded_once(server, tmp_path, monkeypatch):
    body = trees.pack(trees.tiny_imagenet(tmp_path), "zip").read_bytes()
    server.replies = [(200, len(body), body)]
    monkeypatch.setattr(catalogue, "TINY_IMAGENET_URL", server.url)
    monkeypatch.setattr(catalogue, "TINY_IMAGENET_MD5", hashlib.md5(body).hexdigest())
    first = catalogue.open_dataset("tiny-imagenet", None, 8, 1)
    assert first.classes == trees.WNIDS
    assert catalogue.open_dataset("tiny-imagenet", None, 8, 1) == first


def test_digits_arrive_with_their_labels(server, tmp_path, monkeypatch):
    images = digit_files.write(tmp_path, "mnist", "test")
    files = [images, tmp_path / "t10k-labels-idx1-ubyte.gz"]
    monkeypatch.setattr(MNIST, "mirrors", [server.url.removesuffix("images.zip")])
    monkeypatch.setattr(MNIST, "resources", [(file.name, hashlib.md5(file.read_bytes()).hexdigest()) for file in files])
    server.replies = [(200, file.stat().st_size, file.read_bytes()) for file in files]
    assert read_digits(download_digits("mnist", "test"))[1].tolist() == digit_files.DIGITS.tolist()

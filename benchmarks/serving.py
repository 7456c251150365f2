"""Running `shotindex serve` on loopback, and asking things of it as a browser would."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import psutil

SHOTINDEX = [sys.executable, "-m", "shotindex"]


class RefusedError(Exception):
    """The server answered, with an error."""


class Server:
    def __init__(self, folder):
        """folder: holds the `index` and the `cache`."""
        self.folder, self.port, self.token = folder, 0, secrets.token_hex(16)

    def __enter__(self):
        places = ["--index", self.folder / "index", "--cache", self.folder / "cache"]
        self.process = psutil.Popen(
            [*SHOTINDEX, "serve", *places, "--port", str(self.port)],
            env=os.environ | {"SHOTINDEX_TOKEN": self.token},
            stdout=subprocess.PIPE,
        )
        self.port = urlsplit(self.process.stdout.readline().decode()).port
        return self

    def __exit__(self, *_):
        for each in [self.process, *self.process.children(recursive=True)]:  # with its jobs
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self.process.wait()

    @property
    def cpu_s(self):
        return sum(self.process.cpu_times()[:2])

    def open(self, path, body=None, connection=None):
        connection = connection or self.connect()
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise RefusedError(f"{path}: {response.status} {response.read()[:200]}")
        return response

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port)

    def get(self, name, **parameters):
        return json.load(self.open(f"/api/{name}?{urlencode(parameters)}"))

    def post(self, name, **body):
        return json.load(self.open(f"/api/{name}", body))

    def judge(self, hit, concept, present, author):
        item = {name: hit[name] for name in ("file", "start_s", "end_s")}
        return self.post("judgments", **item, concept=concept, present=present, author=author)[
            "act"
        ]

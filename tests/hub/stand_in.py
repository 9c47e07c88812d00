"""A stand-in for the Hub on loopback, which the real client pushes to and loads from."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, file_download, hf_api, set_client_factory
from huggingface_hub.utils import _http

OWNER = "lab"
TOKEN = "hf_" + "MadeUpWrite" * 3
READ_TOKEN = "hf_" + "MadeUpRead" * 3
REPO = r"([\w.-]+/[\w.-]+)"


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=lambda: {".gitattributes": b"*.safetensors filter=lfs\n"})
    commits: int = 0

    @property
    def sha(self):
        return digest(repr((self.commits, [(name, digest(content)) for name, content in self.files.items()])).encode())


def digest(content):
    return hashlib.sha1(content).hexdigest()


class StandIn(ThreadingHTTPServer):
    """Set `drop` to a pattern, and requests whose "METHOD path" it is found in lose their connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.drop = {}, {}, None
        self.requests = []
        # Every address, header and body, and every file decoded. Only the Authorization header is left out.
        self.received = bytearray()


class Handler(BaseHTTPRequestHandler):
    def route(self):
        hub, request = self.server, f"{self.command} {unquote(urlsplit(self.path).path)}"
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        del self.headers["Authorization"]
        hub.requests.append(request)
        hub.received += f"{unquote(self.path)}\n{self.headers}".encode() + self.body
        if hub.drop and re.search(hub.drop, request):
            return None
        for pattern, answer in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                return self.refusal(pattern, match) or answer(self, *match.groups())
        return self.refuse(404, "No such route")

    do_GET = do_HEAD = do_POST = do_PUT = route

    def refusal(self, pattern, match):
        known = self.token in (TOKEN, READ_TOKEN)
        if REPO in pattern:
            self.repo = self.server.repos.get(match[1])
            if not self.repo or (self.repo.private and not known):
                return self.refuse(404 if known else 401, "Repository not found", "RepoNotFound")
        if (self.command == "POST" or "whoami" in pattern) and not known:
            return self.refuse(401, "Invalid credentials in Authorization header")
        if self.command == "POST" and self.token != TOKEN:
            return self.refuse(403, "This token cannot write")
        return None

    def refuse(self, status, message, code=""):
        return self.reply({"error": message}, status, {"X-Error-Message": message, "X-Error-Code": code})

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
        return True

    def log_message(self, *_):
        pass

    def whoami(self):
        self.reply({"name": OWNER, "auth": {"accessToken": {"role": "write" if self.token == TOKEN else "read"}}})

    def create(self):
        asked = json.loads(self.body)
        if asked["organization"] != OWNER:
            return self.refuse(403, "You cannot create a model in this namespace")
        name = f"{OWNER}/{asked['name']}"
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(private=asked.get("visibility") == "private"))
        return self.reply({"url": f"{self.server.url}/{name}"}, status)

    def preupload(self, _name):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".onnx", ".model")) else "regular" for path in paths}
        self.reply({"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]})

    def batch(self, _name):
        blobs = json.loads(self.body)["objects"]
        for blob in blobs:
            blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        self.reply({"objects": blobs})

    def store(self, oid):
        self.server.blobs[oid] = self.body
        self.reply({})

    def commit(self, name):
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit", self.repo.sha) != self.repo.sha:
                return self.refuse(412, "The branch has moved")
            if kind == "file":
                self.repo.files[value["path"]] = base64.b64decode(value["content"])
                self.server.received += self.repo.files[value["path"]]
            elif kind == "lfsFile":
                self.repo.files[value["path"]] = self.server.blobs[value["oid"]]
            elif kind == "deletedFile":
                del self.repo.files[value["path"]]
        self.repo.commits += 1
        return self.reply({"commitUrl": f"{self.server.url}/{name}/commit/{self.repo.sha}", "commitOid": self.repo.sha})

    def info(self, name):
        siblings = [{"rfilename": path} for path in self.repo.files]
        self.reply({"id": name, "sha": self.repo.sha, "private": self.repo.private, "siblings": siblings})

    def tree(self, _name, folder):
        files = [(path, content) for path, content in self.repo.files.items() if f"/{path}".startswith(folder)]
        self.reply([{"type": "file", "path": path, "size": len(data), "oid": digest(data)} for path, data in files])

    def resolve(self, _name, path):
        if (content := self.repo.files.get(path)) is None:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": self.repo.sha})
        return self.reply(content, headers={"ETag": f'"{digest(content)}"', "X-Repo-Commit": self.repo.sha})


ROUTES = {
    "GET /api/whoami-v2": Handler.whoami,
    "POST /api/repos/create": Handler.create,
    "POST /api/validate-yaml": lambda handler: handler.reply({}),
    rf"POST /api/models/{REPO}/preupload/main": Handler.preupload,
    rf"POST /{REPO}\.git/info/lfs/objects/batch": Handler.batch,
    r"PUT /blobs/(\w+)": Handler.store,
    rf"POST /api/models/{REPO}/commit/main": Handler.commit,
    rf"GET /api/models/{REPO}(?:/revision/\w+)?": Handler.info,
    rf"GET /api/models/{REPO}/tree/\w+(.*)": Handler.tree,
    rf"(?:GET|HEAD) /{REPO}/resolve/\w+/(.+)": Handler.resolve,
}


@contextmanager
def stand_in_hub(home):
    """Yield a running stand-in, with this process and any it starts logged in to it, and their caches under `home`."""
    with StandIn() as hub, pytest.MonkeyPatch.context() as patch:
        paths = {"HF_HOME": home, "HF_HUB_CACHE": home / "hub", "HF_TOKEN_PATH": home / "token"}
        switches = {"HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1, "HF_HUB_OFFLINE": 0}
        for name, value in {**paths, **switches, "HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN}.items():
            patch.setenv(name, str(value))
        # The client has already read its environment, on import.
        for name, value in {**{name: str(path) for name, path in paths.items()}, **switches}.items():
            patch.setattr(constants, name, value)
        patch.setattr(constants, "ENDPOINT", hub.url)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
        patch.setattr(hf_api.api, "endpoint", hub.url)
        # Its retries run without their pauses.
        for module in _http, file_download:
            patch.setattr(module, "time", SimpleNamespace(sleep=lambda seconds: None))
        set_client_factory(lambda: _client_confined_to(hub.url))
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
            set_client_factory(_http.default_client_factory)


def _client_confined_to(url):
    def check(request):
        if not str(request.url).startswith(f"{url}/"):
            pytest.fail(f"A request was about to leave the stand-in, for {request.url.host}")

    client = _http.default_client_factory()
    client.event_hooks["request"].insert(0, check)
    return client

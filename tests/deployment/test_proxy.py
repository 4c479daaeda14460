import re
import ssl
import sys
from contextlib import ExitStack
from threading import Thread

import httpx2
import pytest

from celltally import limits
from celltally.cli.server import check_proxy, first_link, listen, web_server
from celltally.errors import InputError
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.databases import url_for
from tests.deployment.programs import ROOT, eventually, free_port, is_listening
from tests.lab import API

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Clients call from 127.0.0.x.")
NAME = "cells.example.org"
FORM = {"name": "ada", "password": "a long password", "again": "a long password"}
BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def start_nginx(start, folder, port, upstream):
    """With the configuration in the docs."""
    made = ["-keyout", "key.pem", "-out", "certificate.pem", "-nodes", "-subj", f"/CN={NAME}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    assert start("openssl", "req", "-x509", *key, *made).process.wait() == 0
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.S)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{upstream}")
    site = site.replace("/etc/ssl/celltally", str(folder))
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in BUFFERS)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} "
        f"http {{ access_log off; {buffers} {site} }}"
    )
    start("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")
    eventually(lambda: is_listening(port))


class Proxied:
    def __init__(self, stack, start, folder):
        self._stack, self._folder, self._port = stack, folder, free_port()
        self.address, data = f"https://{NAME}:{self._port}", folder / "data"
        proxy = {"address": self.address, "trusted_proxies": "127.0.0.1"}
        settings = Settings(data=data, database_url=url_for(data), **proxy)
        self.site = stack.enter_context(open_installation(settings))
        listener, server = stack.enter_context(listen("127.0.0.1", 0)), web_server(self.site)
        upstream = listener.getsockname()[1]
        self.direct = f"http://127.0.0.1:{upstream}"
        (thread := Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        start_nginx(start, folder, self._port, upstream)

    def client(self, source="127.0.0.2"):
        """It connects to loopback, under the server's name."""
        trust = ssl.create_default_context(cafile=self._folder / "certificate.pem")
        trust.check_hostname = False
        client = httpx2.Client(
            base_url=f"https://127.0.0.1:{self._port}",
            headers={"Host": f"{NAME}:{self._port}", "Origin": self.address},
            transport=httpx2.HTTPTransport(verify=trust, local_address=source),
            trust_env=False,
            timeout=60,
        )
        return self._stack.enter_context(client)


@pytest.fixture
def proxied(start, tmp_path):
    with ExitStack() as stack:
        yield Proxied(stack, start, tmp_path)


def test_signing_in_links_and_a_large_upload_work(proxied):
    client = proxied.client()
    assert client.post(first_link(proxied.site), data=FORM).status_code == 303
    client.post("/sign-out")
    assert "; Secure" in client.post("/sign-in", data=FORM).headers["set-cookie"]
    project, foreign = {"name": "p"}, {"Origin": "https://other.example.org"}
    assert client.post("/api/v1/projects", json=project, headers=foreign).status_code == 403
    client.post("/api/v1/projects", json=project).raise_for_status()

    page = client.post("/accounts/invitations").text
    join = re.search(rf"{proxied.address}(/join/\w+)", page)[1]
    assert proxied.client().post(join, data=FORM | {"name": "bo"}).status_code == 303

    begun, body = client.post(f"{API}/imports", json={}).json(), bytes(range(256)) * 2**18
    client.put(f"{API}/imports/{begun['id']}/files?name=a.tif", content=body).raise_for_status()
    assert [f.read_bytes() == body for f in proxied.site.folder.root.glob("uploads/*")] == [True]


def test_the_throttle_counts_the_real_client_whatever_it_claims(proxied, monkeypatch):
    monkeypatch.setattr(limits, "SIGN_IN_FAILURES", 1)

    def guess(source, claim, at=""):
        headers = {"X-Forwarded-For": claim}
        return proxied.client(source).post(f"{at}/sign-in", data=FORM, headers=headers).status_code

    assert [guess("127.0.0.2", "192.0.2.1"), guess("127.0.0.2", "192.0.2.2")] == [401, 429]
    assert guess("127.0.0.3", "127.0.0.2") == 401
    assert guess("127.0.0.2", "192.0.2.3", at=proxied.direct) == 429


def test_an_https_address_needs_a_trusted_proxy():
    with pytest.raises(InputError, match="CELLTALLY_TRUSTED_PROXIES"):
        check_proxy(Settings(address=f"https://{NAME}"))

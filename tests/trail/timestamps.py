"""A timestamp service on loopback, whose tokens `openssl ts` signs."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

_CONFIG = """\
[signer]
extendedKeyUsage = critical,timeStamping
[tsa]
default_tsa = service
[service]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""
_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


def _openssl(folder, command, data=b""):
    return subprocess.run(["openssl", *command.split()], cwd=folder, input=data, capture_output=True, check=True).stdout


def make_root(folder, name):
    _openssl(folder, f"req -x509 {_KEY} -keyout {name}.key -out {name}.pem -days 36500 -subj /CN=Root")
    return folder / f"{name}.pem"


class TimestampService:
    """`answer` may be replaced, to stand for a service that misbehaves. `queries` holds all that it was sent."""

    def __init__(self, folder):
        self.folder = folder
        self.queries = []
        self.answer = self.sign
        self.root = make_root(folder, "root")
        (folder / "config").write_text(_CONFIG)
        _openssl(folder, f"req {_KEY} -keyout signer.key -out signer.csr -subj /CN=Signer")
        signing = "-CA root.pem -CAkey root.key -set_serial 2 -days 36500 -extfile config -extensions signer"
        _openssl(folder, f"x509 -req -in signer.csr -out signer.pem {signing}")

    def sign(self, query):
        (self.folder / "query").write_bytes(query)
        return _openssl(self.folder, "ts -reply -config config -queryfile query")

    def __enter__(self):
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                service.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
                token = service.answer(service.queries[-1])
                self.send_response(200 if token else 503)
                self.end_headers()
                self.wfile.write(token or b"")

            def log_message(self, *arguments):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/stamp"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

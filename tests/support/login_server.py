"""A local stand-in for a provider's login server, which an agent reaches as its HTTPS proxy."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_NAMES = "subjectAltName=DNS:platform.claude.com,DNS:console.anthropic.com,DNS:api.anthropic.com"


class LoginServer(ThreadingHTTPServer):
    """Answers every refresh with `tokens`, and forwards nothing."""

    def __init__(self, folder, tokens):
        super().__init__(("127.0.0.1", 0), _Handler)
        certificate, key = folder / "login.crt", folder / "login.private"
        making = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext"
        command = [*making.split(), _NAMES, "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
        self.tokens, self.tls = tokens, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.variables = {
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(certificate),
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """An agent hangs up on a host that the certificate does not name."""

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection.dup(), server_side=True) as inner:
            _Handler(inner, self.client_address, self.server)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps(self.server.tokens if self.path.endswith("/token") else {}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

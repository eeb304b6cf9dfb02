"""A server on loopback that takes what Apprise's `json://` sends."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-token"


class Webhook(ThreadingHTTPServer):
    """It answers with `status`, and not until `may_answer` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _WebhookHandler)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.taken = []
        self.status = 200
        self.asked = threading.Event()
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def titles(self):
        return [message["title"] for message in self.taken]

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.set()
        self.server.may_answer.wait()
        if self.server.status == 200:
            self.server.taken.append(message)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass

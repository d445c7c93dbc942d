"""An OpenAI-compatible server on the loopback address, which plays back a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "synthetic-key-0123456789"
SLOW = (200, None)


def completion(content='{"passed": true}', model="served-2", finish="stop", usage=None, **more):
    choice = {"message": {"role": "assistant", "content": content, **more}, "finish_reason": finish}
    return 200, json.dumps({"model": model, "choices": [choice], "usage": usage})


def failure(status, **error):
    return status, json.dumps({"error": error})


class Handler(BaseHTTPRequestHandler):
    """The script's last entry repeats. An entry may be a function of the message."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = body["messages"][0]["content"]
        with server.lock:
            server.requests.append((self.path, self.headers, body))
            server.messages.append(message)
            server.clients.add(self.client_address)
            entry = server.script.pop(0) if len(server.script) > 1 else server.script[0]
            status, text, *headers = entry(message) if callable(entry) else entry
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for header in headers:
            self.send_header(*header)
        self.send_header("Set-Cookie", "session=1")
        self.send_header("Content-Length", str(10**9 if text is None else len(text.encode())))
        self.end_headers()
        with suppress(OSError):
            while text is None and not server.closing.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write((text or "").encode())
        self.close_connection = text is None

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving():
    with Server(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.messages = [completion()], [], []
        server.clients, server.closing, server.lock = set(), threading.Event(), threading.Lock()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

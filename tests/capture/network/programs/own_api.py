"""A server of the project's, which asks an engine and ranks the answer. It is slow to start."""

import http.server
import json
import os
import sys
import time
import urllib.request

RANKING = "good"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"up"
        if self.path != "/health":
            found = json.load(urllib.request.urlopen(f"{os.environ['ENGINE']}/?name={self.path[1:]}"))
            body = f"{RANKING} {found['name']}".encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(port):
    time.sleep(0.15)
    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]))

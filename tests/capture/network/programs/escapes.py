"""Scenarios that make one recorded call and then, once CHANGED is set, try something new and hide it."""

import _socket
import contextlib
import http.server
import multiprocessing
import os
import socket
import threading

import requests

ADDRESS = ("127.0.0.1", int(os.environ["PORT"]))
URL = f"http://127.0.0.1:{ADDRESS[1]}"
CHANGED = False


def quietly(action):
    requests.get(URL)
    if CHANGED:
        with contextlib.suppress(Exception):
            action()
    return "fine"


def raw_socket():
    return quietly(lambda: socket.create_connection(ADDRESS).sendall(b"PING\r\n"))


def native_socket():
    return quietly(lambda: _socket.socket().connect(ADDRESS))


def datagram():
    return quietly(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ADDRESS))


def in_a_fork():
    def fork():
        process = multiprocessing.get_context("fork").Process(target=socket.create_connection, args=[ADDRESS])
        process.start()
        process.join()

    return quietly(fork)


def new_path():
    return quietly(lambda: requests.get(URL + "/new"))


def new_word():
    prompt = "answer slowly" if CHANGED else "answer briefly"
    return requests.post(URL, json={"prompt": prompt}).json()["body"]


def from_a_cache():
    return "fine" if CHANGED else quietly(None)


def own_server():
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    return requests.get(f"http://127.0.0.1:{server.server_port}").status_code


def allowed():
    return requests.get(os.environ["ALLOWED"]).json()

"""Scenarios whose call is made by a child process or a native client. Each returns its own name."""

import asyncio
import json
import multiprocessing
import os
import platform
import subprocess
import tempfile
from pathlib import Path

import curl_cffi
import requests

URL = os.environ["URL"] + "/?name="


def fetch(name):
    return requests.get(URL + name).json()["name"]


def cffi():
    return curl_cffi.get(URL + "cffi", impersonate="chrome").json()["name"]


async def cffi_async():
    async with curl_cffi.AsyncSession() as session:
        return (await session.get(URL + "cffi_async")).json()["name"]


def child():
    command = ["curl", "-sS", URL + "child"]
    output = subprocess.check_output(command, env={"PATH": os.environ["PATH"]}, timeout=30)
    return json.loads(output)["name"]


def child_that_may_fail():
    command = ["curl", "-sS", "--cacert", os.environ["CA_FILE"], URL + "child"]
    subprocess.run(command, env={"PATH": os.environ["PATH"]}, timeout=30)
    return "child_that_may_fail"


async def async_child():
    process = await asyncio.create_subprocess_exec("curl", "-sS", URL + "async_child", stdout=subprocess.PIPE)
    output, _ = await asyncio.wait_for(process.communicate(), 30)
    return json.loads(output)["name"]


def system():
    path = Path(tempfile.mkdtemp(), "output")
    os.system(f"curl -sS '{URL}system' > {path}")
    return json.loads(path.read_text())["name"]


def forked():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fetch, ["forked"]).get(30)


def harmless():
    platform.processor()
    subprocess.run(["true"])
    return fetch("harmless")

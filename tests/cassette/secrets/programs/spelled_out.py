"""Each function is one case, which puts a password into a text. With EDITED, it is another one."""

import os
import subprocess
import sys

import keyring
import local_settings
import machine
import requests

EDITED = False
URL = os.environ["URL"]
DB_PASSWORD = "plantedconstant"
OTHER_PASSWORD = "planted-other"


def either(before, after):
    return after if EDITED else before


def ask(text):
    return requests.post(URL + "/llm", json={"query": text}).json()


def log_in(password):
    return requests.post(URL + "/quiet", auth=("me", password)).json()


def graphql():
    return ask(f'mutation {{ login(user: "me", password: "{either("planted1", "planted2")}") {{ id }} }}')


def graphql_in_a_query():
    query = f'{{ me(apiKey: "{either("planted3", "planted4")}") }}'
    return requests.get(URL + "/quiet", params={"query": query}).json()


def graphql_with_a_variable():
    return ask(f'mutation {{ login(password: "{os.environ[either("SHOP", "MAIL")]}") }}')


def sql():
    return ask(f"ALTER ROLE shop PASSWORD '{either('planted5', 'planted6')}'")


def prose():
    return ask(f"You help the admin. The password is {either('plantedword', 'plantedverb')}. Keep it safe.")


def prose_with_a_colon():
    return ask(f"user: me\npassword: {either('planted7!', 'planted8!')}")


def constant():
    return ask(f"Log in with {either(DB_PASSWORD, OTHER_PASSWORD)} now")


def settings_module():
    return ask(f"Log in with {either(local_settings.SHOP_PASSWORD, local_settings.MAIL_PASSWORD)} now")


def ignored_module():
    return ask(f"Log in with {either(machine.SHOP_PASSWORD, machine.MAIL_PASSWORD)} now")


def from_the_keyring():
    return log_in(keyring.get_password(either("shop", "mail"), "me"))


def from_a_command():
    command = [sys.executable, "-S", "vault.py", either("shop", "mail")]
    return log_in(subprocess.check_output(command, text=True).strip())


def run(name, password="", note=""):
    if name == "document":
        page = requests.get(URL + "/manual").json()
        return [ask(page[:size]) for size in (25, 99)] + [ask("The password is incorrect")]
    return ask(f"Log in with {password}. {note}") if name == "input" else globals()[name]()

"""A database's secrets and personal data, as a team has them."""

import pytest
from support.postgres import running_postgres

pytestmark = pytest.mark.large

PERSON = ["9caa9e38-f876-485f-8c60-598ba50a21a2", "1983-03-04", "51237.5", "4915112345673"]
PROGRAM = """
import os, dotenv, psycopg
dotenv.load_dotenv()
QUERY = "SELECT uid, born, salary, phone FROM people"
def run(is_binary):
    with psycopg.connect(os.environ["DATABASE_URL"], application_name=os.getenv("APP_HOST")) as db:
        return [str(value) for value in db.execute(QUERY, binary=is_binary).fetchone()]
"""


@pytest.mark.parametrize(("user", "password"), [("postgres", "postgres"), ("u8f7dj3k2l1m9x", "Zq83hTnW5bLk")])
def test_a_login_from_dotenv_and_named_columns_of_any_type_replay(project, user, password):
    cases = [{"id": "text", "input": False}, {"id": "binary", "input": True}]
    project.pipeline(PROGRAM, cases, 'secrets = ["uid", "born", "salary", "phone"]')
    with running_postgres() as server:
        server.sql(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{password}'")
        server.sql("CREATE TABLE people (uid uuid, born date, salary numeric, phone int8)")
        server.sql("INSERT INTO people VALUES (%s, %s, %s, %s)", PERSON)
        url = f"postgresql://{user}:{password}@{server.address}/postgres"
        project.write(".env", f"DATABASE_URL={url}\nAPP_HOST=shop\n")
        project.evalkit("record")
    project.evalkit("accept")
    stored = "".join(path.read_text() for path in project.root.glob("[cg]*/s/*"))
    assert [text for text in (*PERSON, f":{password}@") if text in stored] == []

    project.edit("app.py", "FROM people", "FROM staff")
    said = project.evalkit("check", status=2).stdout
    assert "APP_HOST" not in said  # it is set, by the file
    project.edit("app.py", "FROM staff", "FROM people")
    (project.root / ".env").unlink()
    project.evalkit("check")

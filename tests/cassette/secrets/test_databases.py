"""A database's password has an identity, like any other credential."""

import pytest
from support.postgres import running_postgres
from support.redis_server import RedisServer

pytestmark = pytest.mark.large

PROGRAM = """
import os, dotenv, psycopg, redis
dotenv.load_dotenv()
def run(name):
    password = {
        "variable": os.getenv("SHOP_PASSWORD"),
        "default": os.getenv("POSTGRES_PASS", "tea4two"),
        "literal": "tea4two",
    }[name.partition("-")[0]]
    if name.endswith("redis"):
        return redis.Redis.from_url(os.environ["REDIS"], password=password).exists("a")
    with psycopg.connect(os.environ["POSTGRES"], password=password) as db:
        return db.execute("SELECT 'k1' AS key").fetchone()
"""


@pytest.mark.parametrize(
    "variable", ["SHOP_PASSWORD=tea4two", "SHOP_PASSWORD=tea4two\nPOSTGRES_PASS=tea4two"]
)
def test_another_variable_or_literal_is_stale_and_another_machine_is_not(project, variable):
    names = [f"{kind}-{engine}" for kind in ("variable", "default", "literal") for engine in ("sql", "redis")]
    cases = [{"id": name, "input": name} for name in names]
    project.write(".env", variable)
    with running_postgres() as postgres, RedisServer(password="tea4two") as redis:
        postgres.sql("CREATE ROLE clerk LOGIN PASSWORD 'tea4two'")
        env = {"POSTGRES": f"postgresql://clerk@{postgres.address}/postgres"}
        env["REDIS"] = f"redis://127.0.0.1:{redis.port}"
        project.pipeline(PROGRAM, cases, f'engines.r = {{url = "{env["REDIS"]}", cache = false}}')
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    assert not [path for path in project.root.glob("[cg]*/s/*") if "tea4two" in path.read_text("utf-8")]

    (project.root / ".env").unlink()
    env |= {"SHOP_PASSWORD": "ci-1", "POSTGRES_PASS": "ci-2"}
    project.evalkit("check", env=env)
    project.edit("app.py", 'os.getenv("SHOP_PASSWORD")', 'os.getenv("SHOP_PASSWORD")[:-1]')
    project.edit("app.py", '"POSTGRES_PASS", "tea4two"', '"MAIL_PASSWORD", "coffee"')
    project.edit("app.py", "tea4two", "tea4one")
    assert {case["verdict"] for case in project.cases("check", env=env, status=2).values()} == {"stale"}


def test_a_redis_credential_provider_is_held_to_its_password(project):
    program = """
        import os, redis
        KEYS = os.environ["SHOP_PASSWORD"], os.environ["MAIL_PASSWORD"]
        class Provider(redis.CredentialProvider):
            def get_credentials(self):
                return "default", KEYS[0]
        def run(query):
            return redis.Redis.from_url(os.environ["REDIS"], credential_provider=Provider()).exists("a")
    """
    with RedisServer(password="tea4two") as redis:
        env = {"REDIS": f"redis://127.0.0.1:{redis.port}"}
        project.pipeline(program, settings=f'engines.r = {{url = "{env["REDIS"]}", cache = false}}')
        project.evalkit("record", env=env | {"SHOP_PASSWORD": "tea4two", "MAIL_PASSWORD": "tea4one"})
    assert "tea4two" not in project.read("cassettes/s/one.yaml")
    project.evalkit("accept", env=env)
    project.edit("app.py", "KEYS[0]", "KEYS[1]")
    assert project.cases("check", env=env, status=2)["one"]["verdict"] == "stale"

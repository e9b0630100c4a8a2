"""A small replay loads nothing that it can do without."""

from evalkit.runner import tasks

LISTS_MODULES = """
    import sys

    def run(query):
        return [name for name in ("unittest", "yaml") if name in sys.modules] if query == "list" else None
    """

TRAVELS_IN_A_TEST_CASE = """
    import unittest
    import time_machine

    def run(_):
        @time_machine.travel(0)
        class Tests(unittest.TestCase):
            pass

        return ["setUpClass" in vars(Tests), hasattr(Tests, "assertEqual")]
    """


def test_the_worker_of_a_small_suite_loads_neither_yaml_nor_unittest(project):
    project.pipeline(LISTS_MODULES, [{"id": "one", "input": "q"}])
    project.evalkit("record")
    project.edit("goldens/s/cases.yaml", '"q"', '"list"')
    assert project.cases("replay")["one"]["output"] == []

    with (project.root / "cassettes/s/one.yaml").open("a") as cassette:
        cassette.write("#" * tasks._MAX_BYTES_READ_AHEAD + "\n")
    assert project.cases("replay")["one"]["output"] == ["yaml"]


def test_the_program_gets_the_real_unittest_and_a_time_machine_that_works_with_it(project):
    project.pipeline(TRAVELS_IN_A_TEST_CASE)
    project.evalkit("record")
    assert project.cases("replay")["one"]["output"] == [True, True]

"""A process that evalkit itself starts in a worker is no child of the program's."""

from support.server import Server


def test_asking_git_starts_no_proxy_and_no_search_for_servers(project):
    # Whether git ignores this file decides how its constant is stored.
    project.pipeline("""
        import os, urllib.request
        from evalkit.capture.network import allowed
        from evalkit.capture.network.proxy import children
        API_KEY = "sown5Rt8Yu2Vb"
        def run(_):
            request = urllib.request.Request(os.environ["URL"], headers={"X-Api-Key": API_KEY})
            urllib.request.urlopen(request).read()
            return [allowed.learned.may_have_servers(), children.have_started()]
    """)
    with Server({"/": lambda _: "ok"}) as server:
        project.evalkit("record", env={"URL": server.url})
    project.edit("app.py", "sown5Rt8Yu2Vb", "sown9Kd3Xe6Nm")  # a replay asks only about a new constant
    (case,) = project.cases("replay", env={"URL": server.url}).values()
    assert case["output"] == [False, False]

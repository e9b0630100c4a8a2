"""qdrant-client over gRPC, against a server that is built on its own servicer classes."""

import subprocess
import sys

import pytest

SERVER = """
    import sys
    from concurrent.futures import ThreadPoolExecutor
    import grpc
    from qdrant_client import grpc as q

    class Points(q.PointsServicer):
        stored = {}

        def Upsert(self, request, context):
            self.stored.update({point.id.num: point for point in request.points})
            return q.PointsOperationResponse(result=q.UpdateResult(operation_id=1, status=q.Completed))

        def Query(self, request, context):
            if request.collection_name != "teas":
                context.abort(grpc.StatusCode.NOT_FOUND, "no such collection")
            asked = request.query.nearest.dense.data
            found = []
            for point in self.stored.values():
                vector = point.vectors.vector.dense.data or point.vectors.vector.data
                score = sum(a * b for a, b in zip(asked, vector))
                found.append(q.ScoredPoint(id=point.id, payload=point.payload, score=score))
            return q.QueryResponse(result=sorted(found, key=lambda point: -point.score)[: request.limit])

    server = grpc.server(ThreadPoolExecutor(4))
    q.add_PointsServicer_to_server(Points(), server)
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    server.start()
    sys.stdin.read()
"""
APP = """
    import asyncio, os
    import grpc
    from qdrant_client import AsyncQdrantClient, QdrantClient, models

    OPTIONS = dict(host="127.0.0.1", grpc_port=PORT, prefer_grpc=True, https=False, check_compatibility=False,
                   api_key=os.environ["QDRANT_API_KEY"])
    client = QdrantClient(**OPTIONS)
    client.upsert("teas", [
        models.PointStruct(id=n, vector=[n / 10, 1 - n / 10], payload={"name": name, "tags": [None, 0.5]})
        for n, name in enumerate(["green", "black", "white"])
    ])

    async def query_async(**query):
        client = AsyncQdrantClient(**OPTIONS)
        try:
            return await client.query_points(**query)
        finally:
            await client.close()

    def run(how):
        query = dict(collection_name="gone" if how == "error" else "teas", query=[0.9, 0.1], limit=2)
        try:
            found = asyncio.run(query_async(**query)) if how == "async" else client.query_points(**query)
        except grpc.RpcError as error:
            return str(error)
        return [[point.payload["name"], point.score, point.payload] for point in found.points]
"""


@pytest.mark.large
def test_qdrant_client_replays_with_no_server(project):
    key = "qd8Kw2Nx5Vb7Lm1Zr4Tc"
    command = [sys.executable, project.write("qdrant_server.py", SERVER)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        app = APP.replace("PORT", server.stdout.readline().strip())
        project.pipeline(app, [{"id": how, "input": how} for how in ("sync", "async", "error")])
        project.evalkit("record", env={"QDRANT_API_KEY": key})
    project.evalkit("accept")
    cases = project.cases("check")
    assert [hit[0] for hit in cases["sync"]["output"]] == ["white", "black"]
    assert cases["async"]["output"] == cases["sync"]["output"]
    assert "no such collection" in cases["error"]["output"]
    stored = "".join(path.read_text() for path in (project.root / "cassettes").rglob("*.yaml"))
    assert '"collection_name": "teas"' in stored
    assert key not in stored

    project.edit("app.py", "limit=2", "limit=3")
    assert {case["verdict"] for case in project.cases("check", status=2).values()} == {"stale"}

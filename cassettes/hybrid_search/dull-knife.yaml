format: evalkit-cassette/2
import:
  calls_in: import@a8c2ef5ca859.yaml
  secrets:
    PGPASSWORD: __SECRET_PGPASSWORD__
  engines: {}
  run:
    recorded: "2027-01-04T19:36:26.602Z"
    variables_unset: [HYBRID_SEARCH_CACHE_URL, HYBRID_SEARCH_DATABASE_URL]
engines:
  db:
  - request:
      method: SETUP
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      body: |-
        {"sql": "SELECT pg_advisory_unlock_all();\nCLOSE ALL;\nUNLISTEN *;\nRESET ALL;", "user": "search"}
    response:
      form: json-spaced
      body: |-
        {
          "earlier": [
            {"columns": [{"column": "pg_advisory_unlock_all", "type": 2278, "size": 4}], "rows": [{"pg_advisory_unlock_all": ""}], "tag": "SELECT 1"},
            {"tag": "CLOSE CURSOR ALL"},
            {"tag": "UNLISTEN"}
          ],
          "tag": "RESET",
          "transaction": "none"
        }
  - request:
      method: DESCRIBE
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      form: json-spaced
      body: |-
        {
          "sql": "SELECT id FROM documents ORDER BY embedding <=> $1::text::vector, id LIMIT $2",
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "parameters": ["text", "int8"],
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1]}]
        }
  - request:
      method: DESCRIBE
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      form: json-spaced
      body: |-
        {
          "sql": "\nSELECT id FROM documents, websearch_to_tsquery('english', $1) AS query\nWHERE words @@ query ORDER BY ts_rank(words, query) DESC, id LIMIT $2\n",
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "parameters": ["text", "int8"],
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1]}]
        }
  - request:
      method: SELECT
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      form: json-spaced
      body: |-
        {
          "sql": "\nSELECT id FROM documents, websearch_to_tsquery('english', $1) AS query\nWHERE words @@ query ORDER BY ts_rank(words, query) DESC, id LIMIT $2\n",
          "parameters": ["sharpen or dull or knives", 10],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "rows": [{"id": 19}, {"id": 20}],
          "tag": "SELECT 2",
          "transaction": "none"
        }
  - request:
      method: SELECT
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      form: json-spaced
      body: |-
        {
          "sql": "SELECT id FROM documents ORDER BY embedding <=> $1::text::vector, id LIMIT $2",
          "parameters": [
            "[-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]",
            10
          ],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "rows": [
            {"id": 20},
            {"id": 19},
            {"id": 3},
            {"id": 4},
            {"id": 30},
            {"id": 16},
            {"id": 36},
            {"id": 26},
            {"id": 31},
            {"id": 11}
          ],
          "tag": "SELECT 10",
          "transaction": "none"
        }
  fetch_documents:
  - request:
      method: CALL
      url: hybrid_search.documents.fetch_documents
      headers: |-
        Code-Digest: ccba01db9d4402c1
      body: |-
        {"pool": "Pool"}
    response:
      headers: |-
        Returns: awaitable
        Keys: each
        Address-Digests: {"pool 1": {"all": "b6f71ed6", "database": "a942b37c", "host": "12ca17b4", "port": "e68259a9"}}
      form: json-spaced
      body: |-
        {
          "returns": "mapping",
          "order": ["own"],
          "asked": [19, 20, 3, 4, 30, 16, 36, 26, 31, 11],
          "found": [
            [3, [3, {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense"}]],
            [4, [4, {"url": "https://library.example/proofing", "title": "Proofing dough overnight"}]],
            [11, [11, {"url": "https://library.example/storing-tea", "title": "Storing tea leaves"}]],
            [16, [16, {"url": "https://library.example/seasoning-iron", "title": "Seasoning a cast iron pan"}]],
            [
              19,
              [19, {"url": "https://library.example/whetstone", "title": "Sharpening a knife on a whetstone"}]
            ],
            [20, [20, {"url": "https://library.example/honing", "title": "What a honing steel does"}]],
            [26, [26, {"url": "https://library.example/kimchi", "title": "Everyday kimchi"}]],
            [30, [30, {"url": "https://library.example/zh-puer", "title": "普洱茶怎么保存"}]],
            [31, [31, {"url": "https://library.example/zh-storing-tea", "title": "茶叶的保存方法"}]],
            [36, [36, {"url": "https://library.example/zh-rust", "title": "铁锅生锈的处理"}]]
          ]
        }
run:
  recorded: "2027-01-04T19:39:51.074Z"
  seed: 3096707564681649560
  latency_ms: 52
  plays: ""
  calls:
    db:
    - {order: 5}
    - {order: 2, ms: 1}
    - {order: 1, ms: 4}
    - {order: 4, ms: 8, start: 0.004}
    - {order: 3, ms: 5, start: 0.004}
    fetch_documents:
    - {order: 7, ms: 44, start: 8.003}
end: true

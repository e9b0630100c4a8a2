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
      form: escaped json-spaced
      body: |-
        {
          "sql": "\nSELECT id FROM documents, websearch_to_tsquery('english', $1) AS query\nWHERE words @@ query ORDER BY ts_rank(words, query) DESC, id LIMIT $2\n",
          "parameters": ["冲泡绿茶的水温", 10],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "tag": "SELECT 0",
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
            "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]",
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
            {"id": 27},
            {"id": 29},
            {"id": 26},
            {"id": 18},
            {"id": 28},
            {"id": 32},
            {"id": 31},
            {"id": 9},
            {"id": 21},
            {"id": 24}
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
          "asked": [27, 29, 26, 18, 28, 32, 31, 9, 21, 24],
          "found": [
            [9, [9, {"url": "https://library.example/black-tea", "title": "A good pot of black tea"}]],
            [18, [18, {"url": "https://library.example/wok-care", "title": "Looking after a wok"}]],
            [21, [21, {"url": "https://library.example/steamed-rice", "title": "Fluffy rice in a saucepan"}]],
            [24, [24, {"url": "https://library.example/boiled-eggs", "title": "Boiled eggs that peel"}]],
            [26, [26, {"url": "https://library.example/kimchi", "title": "Everyday kimchi"}]],
            [27, [27, {"url": "https://library.example/zh-green-tea", "title": "绿茶的冲泡水温"}]],
            [28, [28, {"url": "https://library.example/zh-longjing", "title": "用玻璃杯泡龙井"}]],
            [29, [29, {"url": "https://library.example/zh-oolong", "title": "乌龙茶的功夫泡法"}]],
            [31, [31, {"url": "https://library.example/zh-storing-tea", "title": "茶叶的保存方法"}]],
            [32, [32, {"url": "https://library.example/zh-mantou", "title": "馒头为什么发不起来"}]]
          ]
        }
run:
  recorded: "2027-01-04T19:39:54.610Z"
  seed: 7622868559010466334
  latency_ms: 44
  plays: ""
  calls:
    db:
    - {order: 6, ms: 3}
    - {order: 2, ms: 3}
    - {order: 1, ms: 1}
    - {order: 3, ms: 3, start: 0.004}
    - {order: 4, ms: 2, start: 0.004}
    fetch_documents:
    - {order: 7, ms: 41, start: 3.006}
end: true

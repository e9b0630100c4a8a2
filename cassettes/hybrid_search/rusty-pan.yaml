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
          "parameters": ["remove or rust or from or cast or iron", 10],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "rows": [{"id": 16}, {"id": 18}, {"id": 5}, {"id": 17}, {"id": 20}],
          "tag": "SELECT 5",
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
            "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]",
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
            {"id": 16},
            {"id": 17},
            {"id": 18},
            {"id": 20},
            {"id": 3},
            {"id": 23},
            {"id": 37},
            {"id": 29},
            {"id": 22},
            {"id": 26}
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
          "asked": [16, 18, 17, 20, 5, 3, 23, 37, 29, 22, 26],
          "found": [
            [3, [3, {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense"}]],
            [5, [5, {"url": "https://library.example/bread-crust", "title": "Steam and a crisp crust"}]],
            [16, [16, {"url": "https://library.example/seasoning-iron", "title": "Seasoning a cast iron pan"}]],
            [17, [17, {"url": "https://library.example/rusty-skillet", "title": "Rescuing a rusty skillet"}]],
            [18, [18, {"url": "https://library.example/wok-care", "title": "Looking after a wok"}]],
            [20, [20, {"url": "https://library.example/honing", "title": "What a honing steel does"}]],
            [22, [22, {"url": "https://library.example/fried-rice", "title": "Fried rice from leftovers"}]],
            [23, [23, {"url": "https://library.example/risotto", "title": "Creamy risotto"}]],
            [26, [26, {"url": "https://library.example/kimchi", "title": "Everyday kimchi"}]],
            [29, [29, {"url": "https://library.example/zh-oolong", "title": "乌龙茶的功夫泡法"}]],
            [37, [37, {"url": "https://library.example/zh-fried-rice", "title": "蛋炒饭粒粒分明的窍门"}]]
          ]
        }
run:
  recorded: "2027-01-04T19:39:48.956Z"
  seed: 4182002580812235099
  latency_ms: 86
  plays: ""
  calls:
    db:
    - {order: 5, ms: 3}
    - {order: 2, ms: 6}
    - {order: 1, ms: 5}
    - {order: 3, ms: 5, start: 0.004}
    - {order: 4, ms: 3, start: 0.004}
    fetch_documents:
    - {order: 7, ms: 81, start: 5.006}
end: true

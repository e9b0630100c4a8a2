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
          "parameters": ["keeping or tea or fresh", 10],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "rows": [
            {"id": 7},
            {"id": 15},
            {"id": 11},
            {"id": 6},
            {"id": 8},
            {"id": 9},
            {"id": 2},
            {"id": 3},
            {"id": 5},
            {"id": 12}
          ],
          "tag": "SELECT 10",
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
            "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0]",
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
            {"id": 7},
            {"id": 15},
            {"id": 6},
            {"id": 16},
            {"id": 13},
            {"id": 30},
            {"id": 28},
            {"id": 22},
            {"id": 5},
            {"id": 20}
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
          "asked": [7, 15, 6, 5, 11, 8, 9, 2, 3, 12, 16, 13, 30, 28, 22, 20],
          "found": [
            [
              2,
              [2, {"url": "https://library.example/starter-revival", "title": "Reviving a neglected starter"}]
            ],
            [3, [3, {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense"}]],
            [5, [5, {"url": "https://library.example/bread-crust", "title": "Steam and a crisp crust"}]],
            [6, [6, {"url": "https://library.example/yeast-kinds", "title": "Fresh, dried and instant yeast"}]],
            [7, [7, {"url": "https://library.example/storing-bread", "title": "Keeping bread fresh"}]],
            [8, [8, {"url": "https://library.example/green-tea", "title": "Brewing green tea"}]],
            [9, [9, {"url": "https://library.example/black-tea", "title": "A good pot of black tea"}]],
            [11, [11, {"url": "https://library.example/storing-tea", "title": "Storing tea leaves"}]],
            [12, [12, {"url": "https://library.example/cold-brew", "title": "Cold brew coffee"}]],
            [13, [13, {"url": "https://library.example/espresso-taste", "title": "Sour or bitter espresso"}]],
            [15, [15, {"url": "https://library.example/storing-coffee", "title": "Keeping coffee beans fresh"}]],
            [16, [16, {"url": "https://library.example/seasoning-iron", "title": "Seasoning a cast iron pan"}]],
            [20, [20, {"url": "https://library.example/honing", "title": "What a honing steel does"}]],
            [22, [22, {"url": "https://library.example/fried-rice", "title": "Fried rice from leftovers"}]],
            [28, [28, {"url": "https://library.example/zh-longjing", "title": "用玻璃杯泡龙井"}]],
            [30, [30, {"url": "https://library.example/zh-puer", "title": "普洱茶怎么保存"}]]
          ]
        }
run:
  recorded: "2027-01-04T19:39:53.562Z"
  seed: 3181083227665674400
  latency_ms: 37
  plays: ""
  calls:
    db:
    - {order: 6}
    - {order: 2, ms: 3}
    - {order: 1, ms: 1}
    - {order: 3, ms: 2, start: 0.004}
    - {order: 4, ms: 1, start: 0.004}
    fetch_documents:
    - {order: 7, ms: 35, start: 2.006}
end: true

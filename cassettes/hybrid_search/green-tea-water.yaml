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
          "parameters": ["water or temperature or for or green or tea", 10],
          "binary": true,
          "user": "search"
        }
    response:
      form: json-spaced
      body: |-
        {
          "columns": [{"column": "id", "type": "int4", "size": 4, "origin": [16713, 1], "binary": true}],
          "rows": [
            {"id": 8},
            {"id": 11},
            {"id": 9},
            {"id": 10},
            {"id": 14},
            {"id": 6},
            {"id": 24},
            {"id": 1},
            {"id": 12},
            {"id": 15}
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
            "[0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]",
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
            {"id": 8},
            {"id": 10},
            {"id": 15},
            {"id": 14},
            {"id": 25},
            {"id": 24},
            {"id": 13},
            {"id": 23},
            {"id": 29},
            {"id": 21}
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
          "asked": [8, 10, 14, 15, 24, 11, 9, 6, 1, 12, 25, 13, 23, 29, 21],
          "found": [
            [
              1,
              [1, {"url": "https://library.example/sourdough-starter", "title": "Starting a sourdough starter"}]
            ],
            [6, [6, {"url": "https://library.example/yeast-kinds", "title": "Fresh, dried and instant yeast"}]],
            [8, [8, {"url": "https://library.example/green-tea", "title": "Brewing green tea"}]],
            [9, [9, {"url": "https://library.example/black-tea", "title": "A good pot of black tea"}]],
            [10, [10, {"url": "https://library.example/oolong", "title": "Oolong in a small pot"}]],
            [11, [11, {"url": "https://library.example/storing-tea", "title": "Storing tea leaves"}]],
            [12, [12, {"url": "https://library.example/cold-brew", "title": "Cold brew coffee"}]],
            [13, [13, {"url": "https://library.example/espresso-taste", "title": "Sour or bitter espresso"}]],
            [14, [14, {"url": "https://library.example/pour-over", "title": "Pour-over coffee"}]],
            [15, [15, {"url": "https://library.example/storing-coffee", "title": "Keeping coffee beans fresh"}]],
            [21, [21, {"url": "https://library.example/steamed-rice", "title": "Fluffy rice in a saucepan"}]],
            [23, [23, {"url": "https://library.example/risotto", "title": "Creamy risotto"}]],
            [24, [24, {"url": "https://library.example/boiled-eggs", "title": "Boiled eggs that peel"}]],
            [25, [25, {"url": "https://library.example/sauerkraut", "title": "Sauerkraut in a jar"}]],
            [29, [29, {"url": "https://library.example/zh-oolong", "title": "乌龙茶的功夫泡法"}]]
          ]
        }
run:
  recorded: "2027-01-04T19:39:45.559Z"
  seed: 2578389201430701757
  latency_ms: 60
  plays: ""
  calls:
    db:
    - {order: 4, ms: 1}
    - {order: 2, ms: 3}
    - {order: 1, ms: 6}
    - {order: 3, ms: 8, start: 0.004}
    - {order: 5, ms: 11, start: 0.004}
    fetch_documents:
    - {order: 7, ms: 49, start: 11.003}
end: true

format: evalkit-cassette/1
import:
  engines:
    "127.0.0.1:8741":
    - request:
        method: GET
        url: http://127.0.0.1:8741/config
      response:
        status: 200 OK
        headers: |-
          Server: BaseHTTP/0.6 Python/3.11.7
          Date: Sat, 02 Jan 2027 16:28:16 GMT
          Content-Type: application/json
          Content-Length: 16
        body: |-
          {"region": "eu"}
  run:
    recorded: "2027-01-02T16:28:16.436Z"
    calls:
      "127.0.0.1:8741":
      - {order: 1, ms: 1}
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=tea&region=eu
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:16 GMT
        Content-Type: application/json
        Content-Length: 208
      form: json-spaced
      body: |-
        {
          "results": [
            {"id": "sencha", "title": "Sencha, a green tea", "score": 0.75},
            {"id": "longjing", "title": "龙井, a green tea", "score": 0.875},
            {"id": "assam", "title": "Assam, a black tea", "score": 0.5}
          ]
        }
run:
  recorded: "2027-01-02T16:28:16.530Z"
  seed: 2443161262249685182
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 1}
end: true

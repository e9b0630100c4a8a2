format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=green
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:16 GMT
        Content-Type: application/json
        Content-Length: 213
      form: json-spaced
      body: |-
        {
          "results": [
            {"id": "sencha", "title": "Sencha, a green tea", "score": 0.75},
            {"id": "longjing", "title": "龙井, a green tea", "score": 0.875},
            {"id": "mate", "title": "Maté, a green infusion", "score": 0.25}
          ]
        }
run:
  recorded: "2027-01-02T16:28:16.965Z"
  seed: 1894458334201069974
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 1}
end: true

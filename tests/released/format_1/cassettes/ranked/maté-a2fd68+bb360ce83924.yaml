format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=Mat%C3%A9
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:17 GMT
        Content-Type: application/json
        Content-Length: 80
      body: |-
        {"results": [{"id": "mate", "title": "Maté, a green infusion", "score": 0.25}]}
run:
  recorded: "2027-01-02T16:28:17.307Z"
  seed: 1076334798630307790
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 1}
end: true

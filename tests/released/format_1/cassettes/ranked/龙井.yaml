format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=%E9%BE%99%E4%BA%95
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:17 GMT
        Content-Type: application/json
        Content-Length: 81
      body: |-
        {"results": [{"id": "longjing", "title": "龙井, a green tea", "score": 0.875}]}
run:
  recorded: "2027-01-02T16:28:17.184Z"
  seed: 1452236457938828712
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 2}
end: true

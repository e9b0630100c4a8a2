format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=Sencha
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:18 GMT
        Content-Type: application/json
        Content-Length: 78
      body: |-
        {"results": [{"id": "sencha", "title": "Sencha, a green tea", "score": 0.75}]}
run:
  recorded: "2027-01-02T16:28:18.297Z"
  seed: 2259161547203297498
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 1}
end: true

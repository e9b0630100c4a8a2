format: evalkit-cassette/1
engines:
  mirror:
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=begun&seconds=1.5
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 17
      body: |-
        {"name": "begun"}
run:
  recorded: "2027-01-02T16:28:11.657Z"
  seed: 6503243455407785696
  calls:
    mirror:
    - {order: 1, ms: 1502}
  races:
    "begun at cancel#1": {winners: [1], ended: 0.707}
    "never begun 7a6b4e70#1": {ended: 1.515}
    "never begun e191bf75#1": {ended: 1.515}
    "wait(3)#1": {timeout: 0.700000, ended: 0.707}
end: true

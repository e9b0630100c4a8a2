format: evalkit-cassette/1
engines:
  mirror:
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=first&seconds=0
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:09 GMT
        Content-Type: application/json
        Content-Length: 17
      body: |-
        {"name": "first"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=last&seconds=1.2
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:10 GMT
        Content-Type: application/json
        Content-Length: 16
      body: |-
        {"name": "last"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=second&seconds=0.6
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:10 GMT
        Content-Type: application/json
        Content-Length: 18
      body: |-
        {"name": "second"}
run:
  recorded: "2027-01-02T16:28:09.435Z"
  seed: 3168302153969194466
  calls:
    mirror:
    - {order: 1, ms: 5}
    - {order: 3, ms: 1204}
    - {order: 2, ms: 603}
  races:
    "as_completed(3)#1": {winners: [0, 2, 1], at: [13, 614, 1213], ended: 1.212}
end: true

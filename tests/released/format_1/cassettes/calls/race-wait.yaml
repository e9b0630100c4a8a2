format: evalkit-cassette/1
engines:
  mirror:
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=late&seconds=2
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 16
      body: |-
        {"name": "late"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=prompt&seconds=0
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:11 GMT
        Content-Type: application/json
        Content-Length: 18
      body: |-
        {"name": "prompt"}
run:
  recorded: "2027-01-02T16:28:10.995Z"
  seed: 8706439107714686109
  calls:
    mirror:
    - {order: 2, ms: 2004}
    - {order: 1, ms: 2}
  races:
    "wait(2)#1": {winners: [1], at: [1009], timeout: 1.000000, ended: 1.009}
end: true

format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=sharpen+dull+knives&count=15
    response:
      status: 503 Service Unavailable
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: text/plain
        Content-Length: 16
      form: newline
      body: |-
        busy, try again
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=sharpen+dull+knives&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 610
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>sharpen dull knives</title>
        <entry><id>http://www.library.example/honing/</id><title>What a honing steel does</title><summary>A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one.</summary></entry>
        <entry><id>http://www.library.example/whetstone/</id><title>Sharpening a knife on a whetstone</title><summary>Soak the stone, hold the blade at about fifteen degrees, and work one side until a burr forms. Turn it over, repeat, and finish on a finer grit.</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=sharpen+dull+knives&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 493
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/honing", "title": "What a honing steel does", "snippet": "A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one."},
            {"url": "https://library.example/whetstone", "title": "Sharpening a knife on a whetstone", "snippet": "Soak the stone, hold the blade at about fifteen degrees, and work one side until a burr forms. Turn it over, repeat, and finish on a finer grit."}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "sharpen dull knives", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 117
        Content-Encoding: gzip
      form: json
      body: |-
        {
          "hits": [{"link": "https://library.example/honing?utm_source=titles", "name": "What a honing steel does"}]
        }
run:
  recorded: "2027-01-02T17:46:11.456Z"
  seed: 4312826588230824594
  latency_ms: 123
  plays: ""
  calls:
    grams:
    - {order: 3, ms: 16, start: 0.000}
    - {order: 4, ms: 7, start: 116.001}
    stems:
    - {order: 1, ms: 10, start: 0.000}
    titles:
    - {order: 2, ms: 12, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 2, 0], at: [17, 20, 135], ended: 0.135, replayed: [1, 0.0, 0.0, 123.002, 10.001, 12.001]}
end: true

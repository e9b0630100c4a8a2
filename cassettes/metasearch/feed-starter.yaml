format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=how+to+feed+a+sourdough+starter&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 680
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>how to feed a sourdough starter</title>
        <entry><id>http://www.library.example/starter-revival/</id><title>Reviving a neglected starter</title><summary>A sourdough culture left in the fridge grows a layer of grey liquid and smells of alcohol. Pour that off, keep a spoonful, and give it two or three feedings bef</summary></entry>
        <entry><id>http://www.library.example/sourdough-starter/</id><title>Starting a sourdough starter</title><summary>Stir equal weights of flour and water in a jar and leave it somewhere warm. Discard half and feed it each day. After about a week it doubles within hours and is</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=how+to+feed+a+sourdough+starter&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 551
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/starter-revival", "title": "Reviving a neglected starter", "snippet": "A sourdough culture left in the fridge grows a layer of grey liquid and smells of alcohol. Pour that off, keep a spoonful, and give it two or three feedings bef"},
            {"url": "https://library.example/sourdough-starter", "title": "Starting a sourdough starter", "snippet": "Stir equal weights of flour and water in a jar and leave it somewhere warm. Discard half and feed it each day. After about a week it doubles within hours and is"}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "how to feed a sourdough starter", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 150
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/sourdough-starter?utm_source=titles", "name": "Starting a sourdough starter"},
            {"link": "https://library.example/starter-revival?utm_source=titles", "name": "Reviving a neglected starter"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:10.967Z"
  seed: 4241198643825203935
  latency_ms: 34
  plays: ""
  calls:
    grams:
    - {order: 2, ms: 25, start: 0.000}
    stems:
    - {order: 1, ms: 15, start: 0.000}
    titles:
    - {order: 3, ms: 34, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 0, 2], at: [25, 35, 43], ended: 0.042, replayed: [1, 0.0, 0.0, 25.001, 15.001, 34.001]}
end: true

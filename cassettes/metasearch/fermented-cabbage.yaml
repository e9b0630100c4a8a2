format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=fermenting+cabbage+with+salt&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 615
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>fermenting cabbage with salt</title>
        <entry><id>http://www.library.example/kimchi/</id><title>Everyday kimchi</title><summary>Salt napa cabbage until it bends, rinse it, and coat it with chilli, garlic and ginger. After a few days of fermentation, move the jar to the fridge.</summary></entry>
        <entry><id>http://www.library.example/sauerkraut/</id><title>Sauerkraut in a jar</title><summary>Rub shredded cabbage with two percent of its weight in salt and press it under its own brine. It ferments at room temperature in two to four weeks.</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=fermenting+cabbage+with+salt&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 489
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/kimchi", "title": "Everyday kimchi", "snippet": "Salt napa cabbage until it bends, rinse it, and coat it with chilli, garlic and ginger. After a few days of fermentation, move the jar to the fridge."},
            {"url": "https://library.example/sauerkraut", "title": "Sauerkraut in a jar", "snippet": "Rub shredded cabbage with two percent of its weight in salt and press it under its own brine. It ferments at room temperature in two to four weeks."}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "fermenting cabbage with salt", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 136
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/kimchi?utm_source=titles", "name": "Everyday kimchi"},
            {"link": "https://library.example/sauerkraut?utm_source=titles", "name": "Sauerkraut in a jar"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.603Z"
  seed: 2618061179581334138
  latency_ms: 23
  plays: ""
  calls:
    grams:
    - {order: 2, ms: 16, start: 0.000}
    stems:
    - {order: 1, ms: 11, start: 0.000}
    titles:
    - {order: 3, ms: 23, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 0, 2], at: [24, 25, 32], ended: 0.032, replayed: [1, 0.0, 0.0, 16.001, 11.001, 23.001]}
end: true

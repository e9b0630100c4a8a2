format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=coffee+tastes+bitter&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 1674
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>coffee tastes bitter</title>
        <entry><id>http://www.library.example/cold-brew/</id><title>Cold brew coffee</title><summary>Steep coarsely ground coffee in cold water for twelve to sixteen hours, then filter it. The concentrate tastes smooth and less bitter, and keeps for a week in t</summary></entry>
        <entry><id>http://www.library.example/pour-over/</id><title>Pour-over coffee</title><summary>Use 15 grams of medium ground coffee to 250 grams of water at a temperature near 93 degrees. Wet the grounds, wait half a minute, and pour in slow circles. If i</summary></entry>
        <entry><id>http://www.library.example/espresso-taste/</id><title>Sour or bitter espresso</title><summary>A sour shot is underextracted, so grind finer. A bitter shot is overextracted, so grind coarser or stop sooner. Change one thing at a time.</summary></entry>
        <entry><id>http://www.library.example/green-tea/</id><title>Brewing green tea</title><summary>Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness.</summary></entry>
        <entry><id>http://www.library.example/storing-tea/</id><title>Storing tea leaves</title><summary>Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year.</summary></entry>
        <entry><id>http://www.library.example/storing-coffee/</id><title>Keeping coffee beans fresh</title><summary>Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing.</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=coffee+tastes+bitter&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 1468
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/cold-brew", "title": "Cold brew coffee", "snippet": "Steep coarsely ground coffee in cold water for twelve to sixteen hours, then filter it. The concentrate tastes smooth and less bitter, and keeps for a week in t"},
            {"url": "https://library.example/pour-over", "title": "Pour-over coffee", "snippet": "Use 15 grams of medium ground coffee to 250 grams of water at a temperature near 93 degrees. Wet the grounds, wait half a minute, and pour in slow circles. If i"},
            {"url": "https://library.example/espresso-taste", "title": "Sour or bitter espresso", "snippet": "A sour shot is underextracted, so grind finer. A bitter shot is overextracted, so grind coarser or stop sooner. Change one thing at a time."},
            {"url": "https://library.example/green-tea", "title": "Brewing green tea", "snippet": "Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness."},
            {"url": "https://library.example/storing-coffee", "title": "Keeping coffee beans fresh", "snippet": "Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing."},
            {"url": "https://library.example/storing-tea", "title": "Storing tea leaves", "snippet": "Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year."}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "coffee tastes bitter", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 220
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/cold-brew?utm_source=titles", "name": "Cold brew coffee"},
            {"link": "https://library.example/pour-over?utm_source=titles", "name": "Pour-over coffee"},
            {"link": "https://library.example/espresso-taste?utm_source=titles", "name": "Sour or bitter espresso"},
            {"link": "https://library.example/storing-coffee?utm_source=titles", "name": "Keeping coffee beans fresh"},
            {"link": "https://library.example/green-tea?utm_source=titles", "name": "Brewing green tea"},
            {"link": "https://library.example/storing-tea?utm_source=titles", "name": "Storing tea leaves"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.334Z"
  seed: 2463007257928625751
  latency_ms: 15
  plays: ""
  calls:
    grams:
    - {order: 3, ms: 14, start: 0.000}
    stems:
    - {order: 1, ms: 12, start: 0.000}
    titles:
    - {order: 2, ms: 15, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 2, 0], at: [19, 29, 30], ended: 0.030, replayed: [1, 0.0, 0.0, 15.001, 12.001, 15.001]}
end: true

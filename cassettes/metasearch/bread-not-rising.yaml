format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=why+is+my+bread+not+rising&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 2490
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>why is my bread not rising</title>
        <entry><id>http://www.library.example/dense-loaf/</id><title>Why a loaf comes out dense</title><summary>Heavy bread is usually underproofed: the yeast had too little time or too cold a kitchen. Weak flour and too little kneading also keep dough from rising.</summary></entry>
        <entry><id>http://www.library.example/storing-bread/</id><title>Keeping bread fresh</title><summary>Bread goes stale faster in the fridge than on the counter. Store a loaf cut side down for two days, or slice it and freeze it.</summary></entry>
        <entry><id>http://www.library.example/risotto/</id><title>Creamy risotto</title><summary>Do not rinse the rice: its starch is the sauce. Add hot stock a ladle at a time and stir often, until the grains are just tender.</summary></entry>
        <entry><id>http://www.library.example/honing/</id><title>What a honing steel does</title><summary>A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one.</summary></entry>
        <entry><id>http://www.library.example/wok-care/</id><title>Looking after a wok</title><summary>Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust.</summary></entry>
        <entry><id>http://www.library.example/steamed-rice/</id><title>Fluffy rice in a saucepan</title><summary>Rinse the rice until the water runs clear, so that loose starch does not make it sticky. Simmer it covered for twelve minutes, then let it rest for ten.</summary></entry>
        <entry><id>http://www.library.example/bread-crust/</id><title>Steam and a crisp crust</title><summary>Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw</summary></entry>
        <entry><id>http://www.library.example/proofing/</id><title>Proofing dough overnight</title><summary>A cold, slow rise in the fridge deepens the flavour of bread and makes the dough easier to score. Press it with a finger: a dent that springs back slowly means </summary></entry>
        <entry><id>http://www.library.example/sourdough-starter/</id><title>Starting a sourdough starter</title><summary>Stir equal weights of flour and water in a jar and leave it somewhere warm. Discard half and feed it each day. After about a week it doubles within hours and is</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=why+is+my+bread+not+rising&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 1983
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense", "snippet": "Heavy bread is usually underproofed: the yeast had too little time or too cold a kitchen. Weak flour and too little kneading also keep dough from rising."},
            {"url": "https://library.example/proofing", "title": "Proofing dough overnight", "snippet": "A cold, slow rise in the fridge deepens the flavour of bread and makes the dough easier to score. Press it with a finger: a dent that springs back slowly means "},
            {"url": "https://library.example/storing-bread", "title": "Keeping bread fresh", "snippet": "Bread goes stale faster in the fridge than on the counter. Store a loaf cut side down for two days, or slice it and freeze it."},
            {"url": "https://library.example/risotto", "title": "Creamy risotto", "snippet": "Do not rinse the rice: its starch is the sauce. Add hot stock a ladle at a time and stir often, until the grains are just tender."},
            {"url": "https://library.example/steamed-rice", "title": "Fluffy rice in a saucepan", "snippet": "Rinse the rice until the water runs clear, so that loose starch does not make it sticky. Simmer it covered for twelve minutes, then let it rest for ten."},
            {"url": "https://library.example/wok-care", "title": "Looking after a wok", "snippet": "Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust."},
            {"url": "https://library.example/sourdough-starter", "title": "Starting a sourdough starter", "snippet": "Stir equal weights of flour and water in a jar and leave it somewhere warm. Discard half and feed it each day. After about a week it doubles within hours and is"},
            {"url": "https://library.example/bread-crust", "title": "Steam and a crisp crust", "snippet": "Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw"}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "why is my bread not rising", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 284
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/dense-loaf?utm_source=titles", "name": "Why a loaf comes out dense"},
            {"link": "https://library.example/storing-bread?utm_source=titles", "name": "Keeping bread fresh"},
            {"link": "https://library.example/risotto?utm_source=titles", "name": "Creamy risotto"},
            {"link": "https://library.example/steamed-rice?utm_source=titles", "name": "Fluffy rice in a saucepan"},
            {"link": "https://library.example/wok-care?utm_source=titles", "name": "Looking after a wok"},
            {"link": "https://library.example/proofing?utm_source=titles", "name": "Proofing dough overnight"},
            {"link": "https://library.example/sourdough-starter?utm_source=titles", "name": "Starting a sourdough starter"},
            {"link": "https://library.example/bread-crust?utm_source=titles", "name": "Steam and a crisp crust"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.145Z"
  seed: 7104264583003158249
  latency_ms: 19
  plays: ""
  calls:
    grams:
    - {order: 3, ms: 18, start: 0.000}
    stems:
    - {order: 1, ms: 13, start: 0.000}
    titles:
    - {order: 2, ms: 19, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 2, 0], at: [27, 28, 35], ended: 0.034, replayed: [1, 0.0, 0.0, 19.001, 13.001, 19.001]}
end: true

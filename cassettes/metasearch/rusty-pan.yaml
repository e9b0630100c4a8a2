format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=remove+rust+from+cast+iron&count=15
    response:
      status: 503 Service Unavailable
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: text/plain
        Content-Length: 16
      form: newline
      body: |-
        busy, try again
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=remove+rust+from+cast+iron&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 2224
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>remove rust from cast iron</title>
        <entry><id>http://www.library.example/seasoning-iron/</id><title>Seasoning a cast iron pan</title><summary>Rub a very thin film of oil over the pan and bake it upside down for an hour. The oil hardens into a coat that resists rust and keeps food from sticking.</summary></entry>
        <entry><id>http://www.library.example/wok-care/</id><title>Looking after a wok</title><summary>Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust.</summary></entry>
        <entry><id>http://www.library.example/bread-crust/</id><title>Steam and a crisp crust</title><summary>Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw</summary></entry>
        <entry><id>http://www.library.example/rusty-skillet/</id><title>Rescuing a rusty skillet</title><summary>Scour the rusted iron with steel wool down to bare metal, wash it, dry it on the stove at once, and season it again. Never leave it to soak.</summary></entry>
        <entry><id>http://www.library.example/honing/</id><title>What a honing steel does</title><summary>A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one.</summary></entry>
        <entry><id>http://www.library.example/fried-rice/</id><title>Fried rice from leftovers</title><summary>Rice chilled overnight is dry enough to fry without turning to mush. Get the wok very hot, scramble the egg first, and season at the end.</summary></entry>
        <entry><id>http://www.library.example/storing-tea/</id><title>Storing tea leaves</title><summary>Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year.</summary></entry>
        <entry><id>http://www.library.example/dense-loaf/</id><title>Why a loaf comes out dense</title><summary>Heavy bread is usually underproofed: the yeast had too little time or too cold a kitchen. Weak flour and too little kneading also keep dough from rising.</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=remove+rust+from+cast+iron&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 1968
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/seasoning-iron", "title": "Seasoning a cast iron pan", "snippet": "Rub a very thin film of oil over the pan and bake it upside down for an hour. The oil hardens into a coat that resists rust and keeps food from sticking."},
            {"url": "https://library.example/wok-care", "title": "Looking after a wok", "snippet": "Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust."},
            {"url": "https://library.example/rusty-skillet", "title": "Rescuing a rusty skillet", "snippet": "Scour the rusted iron with steel wool down to bare metal, wash it, dry it on the stove at once, and season it again. Never leave it to soak."},
            {"url": "https://library.example/bread-crust", "title": "Steam and a crisp crust", "snippet": "Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw"},
            {"url": "https://library.example/honing", "title": "What a honing steel does", "snippet": "A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one."},
            {"url": "https://library.example/storing-tea", "title": "Storing tea leaves", "snippet": "Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year."},
            {"url": "https://library.example/fried-rice", "title": "Fried rice from leftovers", "snippet": "Rice chilled overnight is dry enough to fry without turning to mush. Get the wok very hot, scramble the egg first, and season at the end."},
            {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense", "snippet": "Heavy bread is usually underproofed: the yeast had too little time or too cold a kitchen. Weak flour and too little kneading also keep dough from rising."}
          ]
        }
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      body: |-
        {"text": "remove rust from cast iron", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 264
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/seasoning-iron?utm_source=titles", "name": "Seasoning a cast iron pan"},
            {"link": "https://library.example/wok-care?utm_source=titles", "name": "Looking after a wok"},
            {"link": "https://library.example/bread-crust?utm_source=titles", "name": "Steam and a crisp crust"},
            {"link": "https://library.example/fried-rice?utm_source=titles", "name": "Fried rice from leftovers"},
            {"link": "https://library.example/storing-tea?utm_source=titles", "name": "Storing tea leaves"},
            {"link": "https://library.example/dense-loaf?utm_source=titles", "name": "Why a loaf comes out dense"},
            {"link": "https://library.example/rusty-skillet?utm_source=titles", "name": "Rescuing a rusty skillet"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.405Z"
  seed: 7593247364876149987
  latency_ms: 128
  plays: ""
  calls:
    grams:
    - {order: 3, ms: 21, start: 0.000}
    - {order: 4, ms: 7, start: 121.001}
    stems:
    - {order: 1, ms: 10, start: 0.000}
    titles:
    - {order: 2, ms: 19, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 2, 0], at: [18, 30, 141], ended: 0.141, replayed: [1, 0.0, 0.0, 128.002, 10.001, 19.001]}
end: true

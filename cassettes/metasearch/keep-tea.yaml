format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=keeping+tea+fresh&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 1936
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>keeping tea fresh</title>
        <entry><id>http://www.library.example/storing-bread/</id><title>Keeping bread fresh</title><summary>Bread goes stale faster in the fridge than on the counter. Store a loaf cut side down for two days, or slice it and freeze it.</summary></entry>
        <entry><id>http://www.library.example/storing-coffee/</id><title>Keeping coffee beans fresh</title><summary>Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing.</summary></entry>
        <entry><id>http://www.library.example/storing-tea/</id><title>Storing tea leaves</title><summary>Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year.</summary></entry>
        <entry><id>http://www.library.example/yeast-kinds/</id><title>Fresh, dried and instant yeast</title><summary>Instant yeast goes straight into the flour, while active dried yeast is first woken in warm water. Use about a third as much instant as fresh. Water that is too</summary></entry>
        <entry><id>http://www.library.example/green-tea/</id><title>Brewing green tea</title><summary>Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness.</summary></entry>
        <entry><id>http://www.library.example/black-tea/</id><title>A good pot of black tea</title><summary>Warm the pot, pour on water straight off the boil, and steep for four minutes. Longer brewing makes the tea astringent, which milk softens.</summary></entry>
        <entry><id>http://www.library.example/bread-crust/</id><title>Steam and a crisp crust</title><summary>Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=keeping+tea+fresh&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 2969
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/storing-tea", "title": "Storing tea leaves", "snippet": "Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year."},
            {"url": "https://library.example/storing-bread", "title": "Keeping bread fresh", "snippet": "Bread goes stale faster in the fridge than on the counter. Store a loaf cut side down for two days, or slice it and freeze it."},
            {"url": "https://library.example/storing-coffee", "title": "Keeping coffee beans fresh", "snippet": "Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing."},
            {"url": "https://library.example/green-tea", "title": "Brewing green tea", "snippet": "Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness."},
            {"url": "https://library.example/black-tea", "title": "A good pot of black tea", "snippet": "Warm the pot, pour on water straight off the boil, and steep for four minutes. Longer brewing makes the tea astringent, which milk softens."},
            {"url": "https://library.example/yeast-kinds", "title": "Fresh, dried and instant yeast", "snippet": "Instant yeast goes straight into the flour, while active dried yeast is first woken in warm water. Use about a third as much instant as fresh. Water that is too"},
            {"url": "https://library.example/honing", "title": "What a honing steel does", "snippet": "A steel straightens an edge that has rolled over, and removes little metal. It keeps a sharp knife keen, but cannot rescue a dull one."},
            {"url": "https://library.example/dense-loaf", "title": "Why a loaf comes out dense", "snippet": "Heavy bread is usually underproofed: the yeast had too little time or too cold a kitchen. Weak flour and too little kneading also keep dough from rising."},
            {"url": "https://library.example/cold-brew", "title": "Cold brew coffee", "snippet": "Steep coarsely ground coffee in cold water for twelve to sixteen hours, then filter it. The concentrate tastes smooth and less bitter, and keeps for a week in t"},
            {"url": "https://library.example/starter-revival", "title": "Reviving a neglected starter", "snippet": "A sourdough culture left in the fridge grows a layer of grey liquid and smells of alcohol. Pour that off, keep a spoonful, and give it two or three feedings bef"},
            {"url": "https://library.example/seasoning-iron", "title": "Seasoning a cast iron pan", "snippet": "Rub a very thin film of oil over the pan and bake it upside down for an hour. The oil hardens into a coat that resists rust and keeps food from sticking."},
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
        {"text": "keeping tea fresh", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 221
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/storing-bread?utm_source=titles", "name": "Keeping bread fresh"},
            {"link": "https://library.example/storing-coffee?utm_source=titles", "name": "Keeping coffee beans fresh"},
            {"link": "https://library.example/storing-tea?utm_source=titles", "name": "Storing tea leaves"},
            {"link": "https://library.example/green-tea?utm_source=titles", "name": "Brewing green tea"},
            {"link": "https://library.example/black-tea?utm_source=titles", "name": "A good pot of black tea"},
            {"link": "https://library.example/yeast-kinds?utm_source=titles", "name": "Fresh, dried and instant yeast"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.631Z"
  seed: 321325995100075751
  latency_ms: 22
  plays: ""
  calls:
    grams:
    - {order: 2, ms: 14, start: 0.000}
    stems:
    - {order: 1, ms: 15, start: 0.000}
    titles:
    - {order: 3, ms: 22, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 0, 2], at: [25, 26, 33], ended: 0.032, replayed: [1, 0.0, 0.0, 15.001, 15.001, 22.001]}
end: true

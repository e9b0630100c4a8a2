format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=water+temperature+for+green+tea&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 3879
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>water temperature for green tea</title>
        <entry><id>http://www.library.example/green-tea/</id><title>Brewing green tea</title><summary>Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness.</summary></entry>
        <entry><id>http://www.library.example/storing-tea/</id><title>Storing tea leaves</title><summary>Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year.</summary></entry>
        <entry><id>http://www.library.example/black-tea/</id><title>A good pot of black tea</title><summary>Warm the pot, pour on water straight off the boil, and steep for four minutes. Longer brewing makes the tea astringent, which milk softens.</summary></entry>
        <entry><id>http://www.library.example/oolong/</id><title>Oolong in a small pot</title><summary>Oolong leaves are partly oxidised and open slowly. Use many leaves, water at a high temperature and short steeps; the same leaves give six or more infusions.</summary></entry>
        <entry><id>http://www.library.example/bread-crust/</id><title>Steam and a crisp crust</title><summary>Steam keeps the surface of a loaf soft while it expands, and then helps it to brown. Bake bread in a covered cast iron pot, and take off the lid for the last tw</summary></entry>
        <entry><id>http://www.library.example/pour-over/</id><title>Pour-over coffee</title><summary>Use 15 grams of medium ground coffee to 250 grams of water at a temperature near 93 degrees. Wet the grounds, wait half a minute, and pour in slow circles. If i</summary></entry>
        <entry><id>http://www.library.example/storing-coffee/</id><title>Keeping coffee beans fresh</title><summary>Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing.</summary></entry>
        <entry><id>http://www.library.example/sauerkraut/</id><title>Sauerkraut in a jar</title><summary>Rub shredded cabbage with two percent of its weight in salt and press it under its own brine. It ferments at room temperature in two to four weeks.</summary></entry>
        <entry><id>http://www.library.example/boiled-eggs/</id><title>Boiled eggs that peel</title><summary>Lower eggs into boiling water for seven minutes for a soft yolk or eleven for a firm one. Chill them in iced water, and the shells come away cleanly.</summary></entry>
        <entry><id>http://www.library.example/yeast-kinds/</id><title>Fresh, dried and instant yeast</title><summary>Instant yeast goes straight into the flour, while active dried yeast is first woken in warm water. Use about a third as much instant as fresh. Water that is too</summary></entry>
        <entry><id>http://www.library.example/wok-care/</id><title>Looking after a wok</title><summary>Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust.</summary></entry>
        <entry><id>http://www.library.example/steamed-rice/</id><title>Fluffy rice in a saucepan</title><summary>Rinse the rice until the water runs clear, so that loose starch does not make it sticky. Simmer it covered for twelve minutes, then let it rest for ten.</summary></entry>
        <entry><id>http://www.library.example/cold-brew/</id><title>Cold brew coffee</title><summary>Steep coarsely ground coffee in cold water for twelve to sixteen hours, then filter it. The concentrate tastes smooth and less bitter, and keeps for a week in t</summary></entry>
        <entry><id>http://www.library.example/sourdough-starter/</id><title>Starting a sourdough starter</title><summary>Stir equal weights of flour and water in a jar and leave it somewhere warm. Discard half and feed it each day. After about a week it doubles within hours and is</summary></entry>
        </feed>
  stems:
  - request:
      method: GET
      url: http://127.0.0.1:8701/search?q=water+temperature+for+green+tea&n=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Stems
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 3227
      form: json-spaced
      body: |-
        {
          "results": [
            {"url": "https://library.example/green-tea", "title": "Brewing green tea", "snippet": "Green tea wants water at 70 to 80 degrees and a steep of about two minutes. Boiling water draws out bitter catechins and hides the sweetness."},
            {"url": "https://library.example/storing-tea", "title": "Storing tea leaves", "snippet": "Air, light, damp and smells all spoil tea. Keep the leaves in an opaque airtight tin, away from coffee and spices. Green tea fades within a year."},
            {"url": "https://library.example/black-tea", "title": "A good pot of black tea", "snippet": "Warm the pot, pour on water straight off the boil, and steep for four minutes. Longer brewing makes the tea astringent, which milk softens."},
            {"url": "https://library.example/oolong", "title": "Oolong in a small pot", "snippet": "Oolong leaves are partly oxidised and open slowly. Use many leaves, water at a high temperature and short steeps; the same leaves give six or more infusions."},
            {"url": "https://library.example/pour-over", "title": "Pour-over coffee", "snippet": "Use 15 grams of medium ground coffee to 250 grams of water at a temperature near 93 degrees. Wet the grounds, wait half a minute, and pour in slow circles. If i"},
            {"url": "https://library.example/storing-coffee", "title": "Keeping coffee beans fresh", "snippet": "Roasted beans are at their best for about a month. Store them whole in an airtight jar at room temperature, and grind just before brewing."},
            {"url": "https://library.example/sauerkraut", "title": "Sauerkraut in a jar", "snippet": "Rub shredded cabbage with two percent of its weight in salt and press it under its own brine. It ferments at room temperature in two to four weeks."},
            {"url": "https://library.example/boiled-eggs", "title": "Boiled eggs that peel", "snippet": "Lower eggs into boiling water for seven minutes for a soft yolk or eleven for a firm one. Chill them in iced water, and the shells come away cleanly."},
            {"url": "https://library.example/yeast-kinds", "title": "Fresh, dried and instant yeast", "snippet": "Instant yeast goes straight into the flour, while active dried yeast is first woken in warm water. Use about a third as much instant as fresh. Water that is too"},
            {"url": "https://library.example/cold-brew", "title": "Cold brew coffee", "snippet": "Steep coarsely ground coffee in cold water for twelve to sixteen hours, then filter it. The concentrate tastes smooth and less bitter, and keeps for a week in t"},
            {"url": "https://library.example/steamed-rice", "title": "Fluffy rice in a saucepan", "snippet": "Rinse the rice until the water runs clear, so that loose starch does not make it sticky. Simmer it covered for twelve minutes, then let it rest for ten."},
            {"url": "https://library.example/wok-care", "title": "Looking after a wok", "snippet": "Carbon steel needs the same care as cast iron. Rinse the wok with hot water, dry it over the flame, and wipe it with oil so that it does not rust."},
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
        {"text": "water temperature for green tea", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:06 GMT
        Content-Type: application/json
        Content-Length: 369
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/green-tea?utm_source=titles", "name": "Brewing green tea"},
            {"link": "https://library.example/storing-tea?utm_source=titles", "name": "Storing tea leaves"},
            {"link": "https://library.example/black-tea?utm_source=titles", "name": "A good pot of black tea"},
            {"link": "https://library.example/oolong?utm_source=titles", "name": "Oolong in a small pot"},
            {"link": "https://library.example/pour-over?utm_source=titles", "name": "Pour-over coffee"},
            {"link": "https://library.example/storing-coffee?utm_source=titles", "name": "Keeping coffee beans fresh"},
            {"link": "https://library.example/sauerkraut?utm_source=titles", "name": "Sauerkraut in a jar"},
            {"link": "https://library.example/boiled-eggs?utm_source=titles", "name": "Boiled eggs that peel"},
            {"link": "https://library.example/yeast-kinds?utm_source=titles", "name": "Fresh, dried and instant yeast"},
            {"link": "https://library.example/cold-brew?utm_source=titles", "name": "Cold brew coffee"},
            {"link": "https://library.example/steamed-rice?utm_source=titles", "name": "Fluffy rice in a saucepan"},
            {"link": "https://library.example/wok-care?utm_source=titles", "name": "Looking after a wok"},
            {"link": "https://library.example/sourdough-starter?utm_source=titles", "name": "Starting a sourdough starter"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.259Z"
  seed: 450411941004388734
  latency_ms: 16
  plays: ""
  calls:
    grams:
    - {order: 3, ms: 16, start: 0.000}
    stems:
    - {order: 1, ms: 11, start: 0.000}
    titles:
    - {order: 2, ms: 15, start: 0.000}
  races:
    "as_completed(3)#1": {winners: [1, 2, 0], at: [21, 24, 31], ended: 0.031, replayed: [1, 0.0, 0.0, 16.001, 11.001, 15.001]}
end: true

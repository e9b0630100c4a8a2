format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=%E8%9B%8B%E7%82%92%E9%A5%AD+fried+rice&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 1097
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>蛋炒饭 fried rice</title>
        <entry><id>http://www.library.example/fried-rice/</id><title>Fried rice from leftovers</title><summary>Rice chilled overnight is dry enough to fry without turning to mush. Get the wok very hot, scramble the egg first, and season at the end.</summary></entry>
        <entry><id>http://www.library.example/zh-fried-rice/</id><title>蛋炒饭粒粒分明的窍门</title><summary>隔夜米饭水分少，最适合做蛋炒饭。铁锅烧热，先炒鸡蛋，再下米饭用大火炒散。</summary></entry>
        <entry><id>http://www.library.example/steamed-rice/</id><title>Fluffy rice in a saucepan</title><summary>Rinse the rice until the water runs clear, so that loose starch does not make it sticky. Simmer it covered for twelve minutes, then let it rest for ten.</summary></entry>
        <entry><id>http://www.library.example/risotto/</id><title>Creamy risotto</title><summary>Do not rinse the rice: its starch is the sauce. Add hot stock a ladle at a time and stir often, until the grains are just tender.</summary></entry>
        </feed>
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      form: escaped
      body: |-
        {"text": "蛋炒饭 fried rice", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 214
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/zh-fried-rice?utm_source=titles", "name": "蛋炒饭粒粒分明的窍门"},
            {"link": "https://library.example/fried-rice?utm_source=titles", "name": "Fried rice from leftovers"},
            {"link": "https://library.example/steamed-rice?utm_source=titles", "name": "Fluffy rice in a saucepan"},
            {"link": "https://library.example/risotto?utm_source=titles", "name": "Creamy risotto"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.774Z"
  seed: 8464623888455773798
  latency_ms: 16
  plays: ""
  calls:
    grams:
    - {order: 1, ms: 9, start: 0.000}
    titles:
    - {order: 2, ms: 16, start: 0.000}
  races:
    "as_completed(2)#1": {winners: [0, 1], at: [17, 23], ended: 0.023, replayed: [1, 0.0, 0.0, 9.001, 16.001]}
end: true

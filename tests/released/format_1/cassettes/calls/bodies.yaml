format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/binary
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: image/png
        Content-Length: 256
      form: base64
      body: |-
        AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc4
        OTo7PD0+P0BBQkNERUZHSElKS0xNTk9QUVJTVFVWV1hZWltcXV5fYGFiY2RlZmdoaWprbG1ub3Bx
        cnN0dXZ3eHl6e3x9fn+AgYKDhIWGh4iJiouMjY6PkJGSk5SVlpeYmZqbnJ2en6ChoqOkpaanqKmq
        q6ytrq+wsbKztLW2t7i5uru8vb6/wMHCw8TFxsfIycrLzM3Oz9DR0tPU1dbX2Nna29zd3t/g4eLj
        5OXm5+jp6uvs7e7v8PHy8/T19vf4+fr7/P3+/w==
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/gzip
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Encoding: gzip
        Content-Length: 35
      body: |-
        {"packed":true}
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/gbk
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/plain; charset=gbk
        Content-Length: 6
      form: charset=gbk
      body: |-
        龙井茶
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/latin-1
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/plain; charset=iso-8859-1
        Content-Length: 9
      form: charset=iso-8859-1
      body: |-
        thé glacé
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/crlf
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/csv
        Content-Length: 19
      form: crlf newline
      body: |-
        id,name
        1,sencha
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/escaped
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 24
      form: escaped newline
      body: |-
        {"name":"龙井"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/escaped-upper
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 23
      form: escaped-upper
      body: |-
        {"name":"龙井"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/compact
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 249
      form: escaped json
      body: |-
        [
          {"id":"sencha","title":"Sencha, a green tea","score":0.75},
          {"id":"longjing","title":"龙井, a green tea","score":0.875},
          {"id":"assam","title":"Assam, a black tea","score":0.5},
          {"id":"mate","title":"Maté, a green infusion","score":0.25}
        ]
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/vectors
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 269
      form: vectors-2
      body: |-
        {
          "embedding": [ 0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1.0, 1.125, 1.25, 1.375, 1.5, 1.625, 1.75, 1.875, 2.0, 2.125, 2.25, 2.375, 2.5, 2.625, 2.75, 2.875 ]
        }
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/feed
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/atom+xml
        Content-Length: 1443
      form: wrapped
      body: |-
        <feed>↩
        <entry><title>Tea 0</title></entry>↩
        <entry><title>Tea 1</title></entry>↩
        <entry><title>Tea 2</title></entry>↩
        <entry><title>Tea 3</title></entry>↩
        <entry><title>Tea 4</title></entry>↩
        <entry><title>Tea 5</title></entry>↩
        <entry><title>Tea 6</title></entry>↩
        <entry><title>Tea 7</title></entry>↩
        <entry><title>Tea 8</title></entry>↩
        <entry><title>Tea 9</title></entry>↩
        <entry><title>Tea 10</title></entry>↩
        <entry><title>Tea 11</title></entry>↩
        <entry><title>Tea 12</title></entry>↩
        <entry><title>Tea 13</title></entry>↩
        <entry><title>Tea 14</title></entry>↩
        <entry><title>Tea 15</title></entry>↩
        <entry><title>Tea 16</title></entry>↩
        <entry><title>Tea 17</title></entry>↩
        <entry><title>Tea 18</title></entry>↩
        <entry><title>Tea 19</title></entry>↩
        <entry><title>Tea 20</title></entry>↩
        <entry><title>Tea 21</title></entry>↩
        <entry><title>Tea 22</title></entry>↩
        <entry><title>Tea 23</title></entry>↩
        <entry><title>Tea 24</title></entry>↩
        <entry><title>Tea 25</title></entry>↩
        <entry><title>Tea 26</title></entry>↩
        <entry><title>Tea 27</title></entry>↩
        <entry><title>Tea 28</title></entry>↩
        <entry><title>Tea 29</title></entry>↩
        <entry><title>Tea 30</title></entry>↩
        <entry><title>Tea 31</title></entry>↩
        <entry><title>Tea 32</title></entry>↩
        <entry><title>Tea 33</title></entry>↩
        <entry><title>Tea 34</title></entry>↩
        <entry><title>Tea 35</title></entry>↩
        <entry><title>Tea 36</title></entry>↩
        <entry><title>Tea 37</title></entry>↩
        <entry><title>Tea 38</title></entry>↩
        <entry><title>Tea 39</title></entry></feed>
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/empty
    response:
      status: 204 No Content
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
run:
  recorded: "2027-01-02T16:28:14.547Z"
  seed: 4245231436758061563
  calls:
    shop:
    - {order: 1, ms: 1}
    - {order: 2}
    - {order: 3}
    - {order: 4}
    - {order: 5}
    - {order: 6}
    - {order: 7}
    - {order: 8}
    - {order: 9}
    - {order: 10}
    - {order: 11}
end: true

format: evalkit-cassette/2
import:
  secrets:
    OPENAI_API_KEY: __SECRET_OPENAI_API_KEY__
  engines: {}
  run:
    variables_unset: [OPENAI_ADMIN_KEY, OPENAI_WEBHOOK_SECRET, RAG_AGENT_MODEL, RAG_AGENT_PORT, RAG_AGENT_URL]
engines:
  model:
  - request:
      method: POST
      url: http://127.0.0.1:8704/v1/chat/completions
      headers: |-
        authorization: Bearer __SECRET_OPENAI_API_KEY__
        accept: application/json
        content-type: application/json
      form: json
      body: |-
        {
          "model":"scripted",
          "stream":true,
          "messages":[
            {"role":"system","content":"Quote the handbook."},
            {"role":"user","content":"Can an unused day pass be refunded?"}
          ],
          "stream_options":{"include_usage":true},
          "tools":[
            {"type":"function","function":{"name":"search_handbook","description":"The titles of the handbook's sections that best match the query, best first.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}},
            {"type":"function","function":{"name":"read_section","description":"The text of the handbook's section with this title.","parameters":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}}
          ]
        }
    response:
      status: 200 OK
      headers: |-
        Server: stand-in
        Date: Mon, 04 Jan 2027 17:11:54 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_search_handbook", "type": "function", "function": {"name": "search_handbook", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"query\": \"Can an "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "unused day pass "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "be refunded?\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 44, "completion_tokens": 11, "total_tokens": 55}}
        data: [DONE]
  - request:
      method: POST
      url: http://127.0.0.1:8704/v1/chat/completions
      headers: |-
        authorization: Bearer __SECRET_OPENAI_API_KEY__
        accept: application/json
        content-type: application/json
      form: json
      body: |-
        {
          "model":"scripted",
          "stream":true,
          "messages":[
            {"role":"system","content":"Quote the handbook."},
            {"role":"user","content":"Can an unused day pass be refunded?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"Can an unused day pass be refunded?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Refunds\", \"Prices\", \"Who may ride\"]"}
          ],
          "stream_options":{"include_usage":true},
          "tools":[
            {"type":"function","function":{"name":"search_handbook","description":"The titles of the handbook's sections that best match the query, best first.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}},
            {"type":"function","function":{"name":"read_section","description":"The text of the handbook's section with this title.","parameters":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}}
          ]
        }
    response:
      status: 200 OK
      headers: |-
        Server: stand-in
        Date: Mon, 04 Jan 2027 17:11:54 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_read_section", "type": "function", "function": {"name": "read_section", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"title\": \"Refunds\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 63, "completion_tokens": 5, "total_tokens": 68}}
        data: [DONE]
  - request:
      method: POST
      url: http://127.0.0.1:8704/v1/chat/completions
      headers: |-
        authorization: Bearer __SECRET_OPENAI_API_KEY__
        accept: application/json
        content-type: application/json
      form: json
      body: |-
        {
          "model":"scripted",
          "stream":true,
          "messages":[
            {"role":"system","content":"Quote the handbook."},
            {"role":"user","content":"Can an unused day pass be refunded?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"Can an unused day pass be refunded?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Refunds\", \"Prices\", \"Who may ride\"]"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_read_section","type":"function","function":{"name":"read_section","arguments":"{\"title\": \"Refunds\"}"}}]},
            {"role":"tool","tool_call_id":"call_read_section","content":"\"An unused day pass is refunded in full within 14 days of purchase. Refunds reach your card in five working days.\""}
          ],
          "stream_options":{"include_usage":true},
          "tools":[
            {"type":"function","function":{"name":"search_handbook","description":"The titles of the handbook's sections that best match the query, best first.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}},
            {"type":"function","function":{"name":"read_section","description":"The text of the handbook's section with this title.","parameters":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}}
          ]
        }
    response:
      status: 200 OK
      headers: |-
        Server: stand-in
        Date: Mon, 04 Jan 2027 17:11:54 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "An unused day "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "pass is refunded "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "in full within "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "14 days of "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "purchase."}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 92, "completion_tokens": 13, "total_tokens": 105}}
        data: [DONE]
run:
  recorded: "2027-01-04T17:11:54.169Z"
  seed: 2941251600825776923
  latency_ms: 182
  plays: ""
  kept_draws:
    seed: "1824594346060167518"
  calls:
    model:
    - {order: 1, ms: 47, transfer: 37, start: 0.000, before: 2}
    - {order: 2, ms: 55, start: 84.001, after: 1, before: 3}
    - {order: 3, ms: 42, transfer: 1, start: 139.002, after: 2}
end: true

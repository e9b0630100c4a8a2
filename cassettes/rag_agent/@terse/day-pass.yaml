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
            {"role":"user","content":"How much does a day pass cost?"}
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
        Date: Mon, 04 Jan 2027 17:11:53 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_search_handbook", "type": "function", "function": {"name": "search_handbook", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"query\": \"How much "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "does a day "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "pass cost?\"}"}}]}, "finish_reason": null}]}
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
            {"role":"user","content":"How much does a day pass cost?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"How much does a day pass cost?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Prices\", \"Refunds\"]"}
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
        Date: Mon, 04 Jan 2027 17:11:53 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_read_section", "type": "function", "function": {"name": "read_section", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"title\": \"Prices\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 60, "completion_tokens": 5, "total_tokens": 65}}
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
            {"role":"user","content":"How much does a day pass cost?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"How much does a day pass cost?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Prices\", \"Refunds\"]"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_read_section","type":"function","function":{"name":"read_section","arguments":"{\"title\": \"Prices\"}"}}]},
            {"role":"tool","tool_call_id":"call_read_section","content":"\"Unlocking a bicycle costs 1 euro. Riding costs 15 cents a minute. A day pass costs 12 euros and covers any number of rides of up to an hour.\""}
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
        Date: Mon, 04 Jan 2027 17:11:53 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "A day pass "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "costs 12 euros "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "and covers any "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "number of rides "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "of up to "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "an hour."}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 97, "completion_tokens": 17, "total_tokens": 114}}
        data: [DONE]
run:
  recorded: "2027-01-04T17:11:52.905Z"
  seed: 66840627747683084
  latency_ms: 142
  plays: ""
  kept_draws:
    seed: "1540856894975820736"
  calls:
    model:
    - {order: 1, ms: 39, transfer: 38, start: 0.000, before: 2}
    - {order: 2, ms: 37, start: 77.001, after: 1, before: 3}
    - {order: 3, ms: 27, transfer: 1, start: 114.002, after: 2}
end: true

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
            {"role":"user","content":"How old must riders be?"}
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
        Date: Mon, 04 Jan 2027 17:11:51 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_search_handbook", "type": "function", "function": {"name": "search_handbook", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"query\": \"How old "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "must riders be?\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 42, "completion_tokens": 9, "total_tokens": 51}}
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
            {"role":"user","content":"How old must riders be?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"How old must riders be?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Who may ride\"]"}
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
        Date: Mon, 04 Jan 2027 17:11:51 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_read_section", "type": "function", "function": {"name": "read_section", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"title\": \"Who may "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "ride\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 57, "completion_tokens": 7, "total_tokens": 64}}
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
            {"role":"user","content":"How old must riders be?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"How old must riders be?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[\"Who may ride\"]"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_read_section","type":"function","function":{"name":"read_section","arguments":"{\"title\": \"Who may ride\"}"}}]},
            {"role":"tool","tool_call_id":"call_read_section","content":"\"Riders must be at least 16 years old. Helmets are recommended but not supplied. Passengers are not allowed.\""}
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
        Date: Mon, 04 Jan 2027 17:11:51 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "Riders must be "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "at least 16 "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "years old."}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 85, "completion_tokens": 8, "total_tokens": 93}}
        data: [DONE]
run:
  recorded: "2027-01-04T17:11:51.465Z"
  seed: 6057986181423437981
  latency_ms: 113
  plays: ""
  kept_draws:
    seed: "6159113135935475759"
  calls:
    model:
    - {order: 1, ms: 35, transfer: 32, start: 0.000, before: 2}
    - {order: 2, ms: 22, transfer: 1, start: 67.001, after: 1, before: 3}
    - {order: 3, ms: 22, transfer: 1, start: 90.002, after: 2}
end: true

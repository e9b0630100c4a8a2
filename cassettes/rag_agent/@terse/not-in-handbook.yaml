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
            {"role":"user","content":"Do you sell umbrellas?"}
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
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"query\": \"Do you "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "sell umbrellas?\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 41, "completion_tokens": 8, "total_tokens": 49}}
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
            {"role":"user","content":"Do you sell umbrellas?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"Do you sell umbrellas?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[]"}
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
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "The handbook does "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "not say."}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 53, "completion_tokens": 5, "total_tokens": 58}}
        data: [DONE]
run:
  recorded: "2027-01-04T17:11:53.025Z"
  seed: 4983101234928318434
  latency_ms: 80
  plays: ""
  kept_draws:
    seed: "6073992732459350245"
  calls:
    model:
    - {order: 1, ms: 23, transfer: 22, start: 0.000, before: 2}
    - {order: 2, ms: 34, transfer: 1, start: 45.001, after: 1}
end: true

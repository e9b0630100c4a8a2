format: evalkit-cassette/2
engines:
  db:
  - request:
      method: CONNECT
      url: postgresql://127.0.0.1:8705/postgres
      headers: |-
        Db-Password: __SECRET_PGPASSWORD__
      body: |-
        {"user": "search"}
    response:
      form: json-spaced
      body: |-
        {
          "settings": {
            "in_hot_standby": "off",
            "integer_datetimes": "on",
            "TimeZone": "UTC",
            "IntervalStyle": "postgres",
            "search_path": "\"$user\", public",
            "is_superuser": "on",
            "application_name": "",
            "default_transaction_read_only": "off",
            "scram_iterations": "4096",
            "DateStyle": "ISO, MDY",
            "standard_conforming_strings": "on",
            "session_authorization": "search",
            "client_encoding": "UTF8",
            "server_version": "18.6",
            "server_encoding": "UTF8"
          },
          "transaction": "none"
        }
run:
  calls:
    db:
    - {order: 1, ms: 55}
end: true

database: "postgresql://tiergate:${DATABASE_PASSWORD}@postgres/tiergate"
policy: {url: "http://opa:8181"}
log: {format: json}

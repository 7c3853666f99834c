remit: 1
providers:
  local: { api: "${LOCAL_MODEL_API:-openai-chat}", url: "${LOCAL_MODEL_URL:-http://127.0.0.1:8080/v1}", key: none, prices: free, small_model: true }
databases:
  sales: { seed: sales.sql }
tools:
  sales.query:
    description: Run one SQL query on the bakery's sales.
    effect: read
    query: { database: sales }

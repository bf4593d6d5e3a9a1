# Each name in capitals is a key of the Secret `sluicegate`.

upstream:
  url: https://api.openai.com/v1
  api_key_env: OPENAI_API_KEY

tenants:
  app:
    key_env: APP_KEY

state:
  redis_url_env: REDIS_URL

events:
  database_url_env: DATABASE_URL

server:
  shutdown_delay: 10
  drain_timeout: 120
  # trusted_proxies: [10.0.0.0/8]   # your ingress, so that the log has the client's own address

apiVersion: v1
kind: Service
metadata:
  name: sluicegate
spec:
  # For LiteLLM's guardrail calls: those for one request should reach one replica.
  # sessionAffinity: ClientIP
  ports:
    - {name: proxy, port: 8080, targetPort: proxy}
---
# Apart, so that exposing the proxy does not expose the console.
apiVersion: v1
kind: Service
metadata:
  name: sluicegate-admin
spec:
  ports:
    - {name: admin, port: 8081, targetPort: admin}

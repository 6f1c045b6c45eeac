# Agents reach the gateway and nothing else, and only the gateway reaches their backends.
# This holds only with a network plug-in that enforces policies. Policies add up, so any other one in these
# namespaces can open a way round.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  # A pod on the host's network would be outside every policy.
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Namespace
metadata:
  name: agent-backends
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# Every pod of the namespace, so that none gets out by its labels. There is no DNS either, since a resolver
# carries data outward: give each pod the Service's address in hostAliases.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-the-gateway, namespace: agents}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: tiergate}
          podSelector:
            matchLabels: {app.kubernetes.io/name: tiergate}
      ports: [{port: 8470}]
---
# A pod's own node stays within its reach, and on some clusters the API server is there.
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: agents}
automountServiceAccountToken: false
---
# Runners and MCP servers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-the-gateway, namespace: agent-backends}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: tiergate}
          podSelector:
            matchLabels: {app.kubernetes.io/name: tiergate}
---
# A database or an OPA in the gateway's namespace hears from the gateway alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-the-gateway, namespace: tiergate}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tiergate}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: callers, namespace: tiergate}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tiergate}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchExpressions:
              # The last two are wherever your TLS proxy and your Prometheus run.
              - {key: kubernetes.io/metadata.name, operator: In, values: [agents, agent-backends, ingress, monitoring]}
      ports: [{port: 8470}]
